scalescope_library(executor
  SOURCES abort.cpp counter.cpp details.cpp executor.cpp host_thread.cpp peers.cpp run_context.cpp
  PUBLIC scalescope_kernels scalescope_host_probe scalescope_nvtx Threads::Threads
  PRIVATE fmt::fmt)
