scalescope_library(nccl_tests SOURCES log.cpp row.cpp PUBLIC scalescope_support)
