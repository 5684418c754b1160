#pragma once

// Joins the files that `record` writes, one for each process, into the ranks of a run.

#include <vector>

#include "trace/builder.h"

namespace scalescope {

/// Launchers, loader workers and other processes that did not train become no rank. Samples of a GPU go to
/// the ranks that used it, by its UUID.
TraceBuilder join_processes(std::vector<TraceBuilder> files);

}  // namespace scalescope
