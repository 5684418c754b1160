scalescope_test(scenarios
  SOURCES recorded_test.cpp scenario_test.cpp shipped_test.cpp simulated_test.cpp sweep_test.cpp
  LINK scalescope_scenarios scalescope_checker scalescope_cpu)
scalescope_test(cases SOURCES cases_test.cpp LINK scalescope_scenarios scalescope_cpu)
