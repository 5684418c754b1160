#pragma once

#include <cstddef>

#include "reports/analysis/replay/replay_graph.h"

namespace scalescope::reports {

/// Fills the order of the graph's part at `index`, sorts its links by that, and marks those that cross.
void put_in_order(const ReplayGraph& graph, size_t index, GraphPart& part);

/// For each place in that part, whether its task is a stretch that follows another.
std::vector<bool> following_stretches(const ReplayGraph& graph, size_t index);

}  // namespace scalescope::reports
