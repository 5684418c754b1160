#pragma once

// Which kernels communicate, and what they carry, where only the operators around them say so. The rank's
// slices are nested and linked by now, and `slices` are those of `trace`.

#include <utility>
#include <vector>

#include "trace/model/trace.h"

namespace scalescope {

/// Makes collectives of the kernels that are named like one, and of those that an operator launched which
/// does nothing but exchange data. Such kernels wait for their peers as NCCL's do.
void find_collective_kernels(const Trace& trace, const RankTracks& rank, SliceColumns& slices);

/// Fills in what a collective's own record lacks from the details of the operators that launched it.
/// Returns the details that this changes.
std::vector<std::pair<SliceId, SliceDetail>> inherit_collective_details(const Trace& trace,
                                                                        const RankTracks& rank);

}  // namespace scalescope
