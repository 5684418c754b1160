# Shared, so that the stand-ins for CUDA and for CUPTI meet in one copy of it.
add_library(standin_activity SHARED activity.cpp)
target_include_directories(standin_activity PUBLIC ${PROJECT_SOURCE_DIR})

add_subdirectory(cupti)
add_subdirectory(nvml)
