scalescope_test(reports
  SOURCES timeline.cpp schema_check.cpp brute_force_test.cpp device_causes_test.cpp explain_test.cpp
          graph_test.cpp host_causes_test.cpp ledger_test.cpp real_traces_test.cpp writers_test.cpp
  LINK scalescope_reports scalescope_import scalescope_sketch)
