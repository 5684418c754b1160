scalescope_library(planner
  SOURCES activations.cpp all_reduce.cpp embedding.cpp faults.cpp fusion.cpp
          host_parameters.cpp input_pipeline.cpp micro_batch.cpp network.cpp planner.cpp
          strategy.cpp summaries.cpp towers.cpp update.cpp workspace.cpp
  PUBLIC scalescope_model
  PRIVATE scalescope_summary)
