scalescope_library(model
  SOURCES fields.cpp layer_types.cpp read_model.cpp
  PUBLIC scalescope_plan)
