scalescope_test(import
  SOURCES real_traces_test.cpp
  LINK scalescope_import)
