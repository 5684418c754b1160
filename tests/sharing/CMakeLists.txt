scalescope_test(sharing
  SOURCES samples.cpp chrome_test.cpp compare_test.cpp pages_test.cpp read_report_test.cpp
  LINK scalescope_loader scalescope_import scalescope_sketch scalescope_timeline)
