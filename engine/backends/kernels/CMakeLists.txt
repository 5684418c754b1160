scalescope_library(kernels
  SOURCES host_memory.cpp kernel.cpp
          loops/batch_norm.cpp loops/convolution.cpp loops/dense.cpp loops/elementwise.cpp loops/layout.cpp
          loops/loss.cpp loops/optimizer.cpp loops/pooling.cpp loops/statistics.cpp
  PUBLIC scalescope_plan
  PRIVATE fmt::fmt)

# These let loops with a square root, a comparison or a marked sum use vectors. NaN keeps its meaning.
target_compile_options(scalescope_kernels PRIVATE
  -fno-math-errno -fno-trapping-math -ffp-contract=fast -fopenmp-simd)
if(NOT SCALESCOPE_SANITIZE)
  target_compile_options(scalescope_kernels PRIVATE -O3)
endif()
