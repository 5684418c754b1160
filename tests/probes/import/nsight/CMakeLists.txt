scalescope_test(nsight
  SOURCES export.cpp files_test.cpp timeline_test.cpp
  LINK scalescope_import_samples scalescope_sketch external::sqlite)
