scalescope_library(import_samples
  SOURCES samples.cpp
  PUBLIC scalescope_import scalescope_testing
  PRIVATE external::isal external::zstd)
target_compile_options(scalescope_import_samples PRIVATE -O0)

scalescope_test(import
  SOURCES files_test.cpp json_text_test.cpp pytorch_test.cpp ranks_test.cpp real_traces_test.cpp
  LINK scalescope_import_samples scalescope_sketch)

add_subdirectory(nsight)
add_subdirectory(tensorflow)
