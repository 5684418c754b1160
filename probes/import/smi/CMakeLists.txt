scalescope_library(smi
  SOURCES cells.cpp dmon.cpp gpustat.cpp numbering.cpp query.cpp query_columns.cpp readings.cpp smi.cpp
          stamp.cpp table.cpp
  PUBLIC scalescope_trace)
