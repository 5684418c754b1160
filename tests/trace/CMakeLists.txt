scalescope_library(sketch SOURCES sketch.cpp PUBLIC scalescope_trace)
target_compile_options(scalescope_sketch PRIVATE -O0)
scalescope_test(trace SOURCES builder_test.cpp scheduler_test.cpp hardware_test.cpp scope_file_test.cpp syncs_test.cpp
  LINK scalescope_sketch)
