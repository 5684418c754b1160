scalescope_test(planning
  SOURCES checker_test.cpp data_test.cpp model_test.cpp
  LINK scalescope_checker scalescope_data scalescope_planner)
scalescope_test(training
  SOURCES summary_test.cpp training_test.cpp
  LINK scalescope_cpu scalescope_training
  LABEL sanitized)
scalescope_test(sim SOURCES sim_test.cpp LINK scalescope_sim)
add_subdirectory(backends)
add_subdirectory(data)
add_subdirectory(doctor)
