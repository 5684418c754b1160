scalescope_library(sim
  SOURCES contention.cpp cost_model.cpp draft.cpp simulation.cpp
  PUBLIC scalescope_plan
  PRIVATE scalescope_executor)
