scalescope_library(links SOURCES describe.cpp fit.cpp
  PUBLIC scalescope_nccl_tests scalescope_trace
  PRIVATE scalescope_doctor)
