#pragma once

#include <memory>

#include "engine/backends/backend.h"
#include "engine/backends/kernels/cpu_kernels.h"

namespace scalescope::engine {

/// A back end whose devices are cores, and whose streams are threads with a queue each.
std::unique_ptr<Backend> make_cpu_backend(CpuKernels kernels = CpuKernels::fastest);

}  // namespace scalescope::engine
