scalescope_library(timeline SOURCES timeline.cpp PUBLIC scalescope_reports)
target_compile_options(scalescope_timeline PRIVATE -O0)
scalescope_test(reports
  SOURCES schema_check.cpp brute_force_test.cpp device_causes_test.cpp explain_test.cpp
          graph_test.cpp host_causes_test.cpp ledger_test.cpp real_traces_test.cpp writers_test.cpp
          claims_test.cpp doubt_test.cpp many_streams_test.cpp
          replay_test.cpp shared_thread_test.cpp what_if_test.cpp
  LINK scalescope_timeline scalescope_import scalescope_sketch)
add_subdirectory(unmarked)
