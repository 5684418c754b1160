scalescope_library(plan
  SOURCES footprint.cpp graph_range.cpp
  PUBLIC scalescope_trace
  PRIVATE fmt::fmt)
