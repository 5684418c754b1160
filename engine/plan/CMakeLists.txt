scalescope_library(plan
  SOURCES footprint.cpp
  PUBLIC scalescope_trace)
