scalescope_library(backend_rig SOURCES large_cases.cpp layers.cpp rig.cpp PUBLIC scalescope_cpu scalescope_testing)
target_compile_options(scalescope_backend_rig PRIVATE -O0)

# A program that links the suite names its back ends, by defining all_backends().
add_library(backend_suite OBJECT collectives_test.cpp detection_test.cpp equivalence_test.cpp failure_test.cpp
                                 gradients_test.cpp large_ops_test.cpp ops_test.cpp optimizer_test.cpp
                                 streams_test.cpp sync_batch_norm_test.cpp trace_test.cpp)
target_link_libraries(backend_suite PUBLIC scalescope_backend_rig scalescope_checker scalescope_training)
target_compile_options(backend_suite PRIVATE -O0)

scalescope_test(backends LABEL sanitized SOURCES cpu_backends.cpp machine_test.cpp LINK backend_suite)

scalescope_test(detector SOURCES detector_test.cpp LINK scalescope_cpu scalescope_training)

# It replaces malloc, as the sanitizers do, so it is a program of its own.
scalescope_test(step_allocation
  SOURCES allocation_test.cpp cpu_backends.cpp ../job_allocation_test.cpp
  LINK scalescope_backend_rig scalescope_training scalescope_allocation_counter)

if(SCALESCOPE_HAVE_CUDA_ENGINE)
  add_subdirectory(cuda)
  add_subdirectory(emulator)
endif()
