scalescope_library(nvml
  SOURCES sampler.cpp
  PUBLIC scalescope_trace
  PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
