scalescope_library(data
  SOURCES idx.cpp synthetic.cpp
  PUBLIC scalescope_model
  PRIVATE scalescope_import)
