scalescope_library(trace
  SOURCES trace.cpp
  PUBLIC scalescope_support)
