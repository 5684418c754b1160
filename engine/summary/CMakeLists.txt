scalescope_library(summary
  SOURCES event_file.cpp histogram_limits.cpp
  PUBLIC scalescope_plan
  PRIVATE external::isal)
