scalescope_library(training
  SOURCES job_services.cpp memory.cpp trainer.cpp
  PUBLIC scalescope_planner scalescope_data scalescope_summary)
