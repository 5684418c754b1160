#pragma once

#include <memory>

#include "engine/backends/backend.h"
#include "engine/backends/kernels/cpu_kernels.h"
#include "engine/backends/peers.h"

namespace scalescope::engine {

/// A back end whose devices are cores, and whose streams are threads with a queue each.
/// With `peers`, which must outlive it, this process has one of them.
std::unique_ptr<Backend> make_cpu_backend(CpuKernels kernels = CpuKernels::fastest, Peers* peers = nullptr);

}  // namespace scalescope::engine
