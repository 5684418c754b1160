#include "engine/backends/cuda/status.h"

#include <fmt/format.h>

#include "support/error.h"

namespace scalescope::engine::cuda {

void check(cudaError_t status, std::string_view what) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next kernel launch would be blamed for it.
  throw RunError(
      fmt::format("{} failed: {} ({})", what, cudaGetErrorString(status), cudaGetErrorName(status)));
}

bool is_done(cudaError_t status, std::string_view what) {
  if (status == cudaErrorNotReady) {
    cudaGetLastError();
    return false;
  }
  check(status, what);
  return true;
}

void use_gpu(int gpu) {
  // Asking is cheaper than setting, and leaves the profiler nothing to record. But a new thread is told GPU 0
  // while it has no context, and cuBLAS fails without one.
  thread_local bool has_context = false;
  int current = -1;
  if (has_context && cudaGetDevice(&current) == cudaSuccess && current == gpu) return;
  check(cudaSetDevice(gpu), "cudaSetDevice");
  has_context = true;
}

}  // namespace scalescope::engine::cuda
