#pragma once

#include <span>

#include "engine/plan/plan.h"

namespace scalescope::engine {

/// The commands of a rank's first phase that one graph can stand for: everything from the first kernel to
/// the last. The batch's upload stays outside, as its source moves from slot to slot. The graph is launched
/// on the device's first stream. Throws InputError if the plan cannot be captured, saying why.
std::span<const Command> graph_range(const Plan& plan, int rank);

StreamId first_stream_of(const Plan& plan, int device);

/// The stream of a command that has one, or else no_id. A collective's is that of its first member.
StreamId stream_of(const Command& command);

}  // namespace scalescope::engine
