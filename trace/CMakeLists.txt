scalescope_library(trace
  SOURCES builder.cpp finish/launches.cpp finish/order.cpp finish/syncs.cpp
          trace.cpp
  PUBLIC scalescope_support)
