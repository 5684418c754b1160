scalescope_library(cpu
  SOURCES communicator.cpp cpu_backend.cpp cpu_runtime.cpp machine.cpp stream_worker.cpp
  PUBLIC scalescope_executor
  PRIVATE fmt::fmt)
