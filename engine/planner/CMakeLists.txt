scalescope_library(planner
  SOURCES all_reduce.cpp embedding.cpp host_parameters.cpp input_pipeline.cpp network.cpp planner.cpp
          strategy.cpp summaries.cpp towers.cpp update.cpp workspace.cpp
  PUBLIC scalescope_model
  PRIVATE scalescope_summary)
