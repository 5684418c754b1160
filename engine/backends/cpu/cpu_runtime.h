#pragma once

#include <memory>

#include "engine/backends/executor/device_runtime.h"
#include "engine/backends/executor/run_context.h"
#include "engine/backends/peers.h"

namespace scalescope::engine {

/// Streams, events and collectives with CUDA's meaning, on threads and the host's memory. `peers` have
/// the other devices if the context runs only one rank, and are null otherwise.
std::unique_ptr<DeviceRuntime> make_cpu_runtime(RunContext& context, Peers* peers);

}  // namespace scalescope::engine
