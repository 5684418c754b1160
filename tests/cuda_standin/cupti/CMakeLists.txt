scalescope_library(cupti_records SOURCES records.cpp PUBLIC external::cupti_headers)

add_library(standin_cupti SHARED functions.cpp tracer.cpp)
target_link_libraries(standin_cupti PUBLIC standin_activity PRIVATE scalescope_cupti_records)
set_target_properties(standin_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION ${CUDAToolkit_VERSION_MAJOR}
                                               CXX_VISIBILITY_PRESET default)
# A program must load it even if it sets no faults.
target_link_options(standin_cupti INTERFACE LINKER:--no-as-needed)

add_library(crashing_cupti MODULE crashing.cpp)
