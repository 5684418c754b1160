scalescope_find_library(external::sqlite sqlite3.h sqlite3)

scalescope_library(import_nsight
  SOURCES calls.cpp capture.cpp convert.cpp database.cpp names.cpp nsight.cpp ranges.cpp steps.cpp targets.cpp work.cpp
  PUBLIC scalescope_import
  PRIVATE scalescope_import_staging scalescope_nccl_bytes scalescope_nccl_calls external::sqlite)
