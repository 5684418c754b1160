#include <cuda_runtime_api.h>

#include "engine/backends/cuda/cuda_backend.h"
#include "tests/engine/backends/rig.h"

namespace scalescope::engine::test {

std::vector<BackendCase> all_backends() {
  int gpus = 0;
  cudaGetDeviceCount(&gpus);
  return {{.name = "cuda", .make = [] { return cuda::make_backend(); }, .collectives_block = gpus < 2}};
}

}  // namespace scalescope::engine::test
