scalescope_library(host_probe
  SOURCES host_probe.cpp
  PUBLIC scalescope_trace)
