scalescope_library(import_tensorflow
  SOURCES json.cpp names.cpp profile.cpp stats.cpp steps.cpp threads.cpp
  PUBLIC scalescope_import
  PRIVATE simdjson::simdjson)
