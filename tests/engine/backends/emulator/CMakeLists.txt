# The fibers and the kernels are optimized, unlike the tests' assertions: they run some million threads.
scalescope_library(emulator
  SOURCES emulator.cpp operations.cpp trials.cpp
  PUBLIC scalescope_plan external::cuda_headers
  PRIVATE fmt::fmt)
target_compile_options(scalescope_emulator PRIVATE -Wno-unknown-pragmas)

scalescope_test(emulated_kernels LABEL standin
  SOURCES emulator_test.cpp operations_test.cpp primitives_test.cpp
  LINK scalescope_emulator scalescope_backend_rig)
