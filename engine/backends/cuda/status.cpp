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
  // Asking is cheaper than setting, and leaves the profiler nothing to record.
  int current = -1;
  if (cudaGetDevice(&current) != cudaSuccess || current != gpu) check(cudaSetDevice(gpu), "cudaSetDevice");
}

}  // namespace scalescope::engine::cuda
