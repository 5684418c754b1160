#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <span>

namespace scalescope::standin {

/// Stands for kernel<<<...>>>: a failure is left for cudaGetLastError(). Any of the `arguments` that points
/// into a GPU's memory must point into the current one's.
[[gnu::visibility("default")]] void launch_kernel(cudaStream_t stream, const char* name,
                                                  std::span<const uintptr_t> arguments,
                                                  std::function<void()> body);

}  // namespace scalescope::standin
