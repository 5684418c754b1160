scalescope_test(unmarked
  SOURCES clocks_test.cpp edited.cpp separate_runs_test.cpp steps_test.cpp
  LINK scalescope_timeline scalescope_import scalescope_sketch)
