#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "trace/clocks/offset.h"
#include "trace/model/trace.h"

namespace scalescope::clocks {

/// The collectives of one communicator.
struct MeetingGroup {
  bool on_host = false;                            // As gloo's and MPI's are.
  bool pairwise = false;                           // Sends and receives, which only neighbours share.
  std::map<size_t, std::vector<Meeting>> by_rank;  // By index into Trace::ranks(), in the order of issue.
};

/// The groups with two or more recorded ranks, those that tell most about the clocks first.
std::vector<MeetingGroup> find_groups(const Trace& trace);

}  // namespace scalescope::clocks
