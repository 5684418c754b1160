// The only file that nvcc compiles.

#include "engine/backends/cuda/kernels/device.cuh"

#include "engine/backends/cuda/kernels/primitives.cuh"

#include "engine/backends/cuda/kernels/all.cuh"
