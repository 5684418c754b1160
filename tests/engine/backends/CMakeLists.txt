scalescope_library(backend_rig SOURCES layers.cpp rig.cpp PUBLIC scalescope_cpu scalescope_testing)
target_compile_options(scalescope_backend_rig PRIVATE -O0)

scalescope_test(backends LABEL sanitized
  SOURCES collectives_test.cpp failure_test.cpp gradients_test.cpp machine_test.cpp ops_test.cpp
          optimizer_test.cpp streams_test.cpp trace_test.cpp
  LINK scalescope_backend_rig)

# It replaces malloc, as the sanitizers do, so it is a program of its own.
scalescope_test(step_allocation
  SOURCES allocation_test.cpp ../job_allocation_test.cpp
  LINK scalescope_backend_rig scalescope_training scalescope_allocation_counter)
