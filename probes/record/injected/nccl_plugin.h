#pragma once

namespace scalescope::record {

/// Names this library as NCCL's profiler plugin, unless NCCL would load one of the user's: a process has room
/// for one. Call it once, when the program first calls NCCL, by which time it has set its own variables.
void offer_nccl_plugin();

}  // namespace scalescope::record
