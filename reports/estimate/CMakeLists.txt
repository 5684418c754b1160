scalescope_library(estimate
  SOURCES figures.cpp parse.cpp scaling_causes.cpp suspects.cpp write.cpp
  PUBLIC scalescope_support
  PRIVATE scalescope_reports)
