#include "engine/backends/cuda/plugin.h"

#include "engine/backends/cuda/cuda_backend.h"

namespace scalescope::engine::cuda {

extern "C" [[gnu::visibility("default")]] const char* scalescope_cuda_version() {
  return SCALESCOPE_PLUGIN_VERSION;
}

// The program catches what this module throws. Each has its own hidden copy of the error types, which
// libstdc++ matches by name.
extern "C" [[gnu::visibility("default")]] Backend* scalescope_cuda_backend(const BackendOptions& options) {
  return make_backend(options).release();
}

}  // namespace scalescope::engine::cuda
