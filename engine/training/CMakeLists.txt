scalescope_library(training
  SOURCES batch_loader.cpp confusion.cpp curve.cpp evaluator.cpp job_services.cpp memory.cpp trainer.cpp
  PUBLIC scalescope_planner scalescope_data scalescope_summary)
