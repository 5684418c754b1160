#pragma once

#include <memory>

#include "engine/backends/executor/device_runtime.h"
#include "engine/backends/executor/run_context.h"

namespace scalescope::engine {

/// Streams, events and collectives with CUDA's meaning, on threads and the host's memory.
std::unique_ptr<DeviceRuntime> make_cpu_runtime(RunContext& context);

}  // namespace scalescope::engine
