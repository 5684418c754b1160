scalescope_library(checker
  SOURCES checker.cpp structure.cpp
  PUBLIC scalescope_plan)
