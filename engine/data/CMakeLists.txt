scalescope_library(data
  SOURCES boxes.cpp idx.cpp synthetic.cpp
  PUBLIC scalescope_model
  PRIVATE scalescope_import)
