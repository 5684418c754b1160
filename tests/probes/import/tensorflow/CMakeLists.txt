scalescope_test(tensorflow
  SOURCES json_test.cpp recorded_test.cpp xplane_test.cpp
  LINK scalescope_import_samples scalescope_reports scalescope_sketch)
