# Part of the reports library, compiled on its own.
add_library(scalescope_counters OBJECT counters_json.cpp digest.cpp gpu_log.cpp patterns.cpp roles.cpp text.cpp)
target_link_libraries(scalescope_counters PRIVATE scalescope_trace)
target_sources(scalescope_reports PRIVATE $<TARGET_OBJECTS:scalescope_counters>)
