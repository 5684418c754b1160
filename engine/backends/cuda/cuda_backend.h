#pragma once

#include <memory>

#include "engine/backends/cuda/plugin.h"

namespace scalescope::engine::cuda {

/// A back end whose devices are GPUs. Throws InputError if they cannot be used, saying what is missing.
std::unique_ptr<Backend> make_backend(BackendOptions options = {});

}  // namespace scalescope::engine::cuda
