// The shipped operations, over the shipped primitives.

#include "tests/engine/backends/emulator/device.h"

#include "engine/backends/cuda/kernels/all.cuh"
