scalescope_test(import
  SOURCES files_test.cpp json_text_test.cpp pytorch_test.cpp ranks_test.cpp real_traces_test.cpp
          samples.cpp
  LINK scalescope_import scalescope_sketch external::isal external::zstd)
