#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "support/resources/bulk.h"
#include "trace/model/trace.h"

namespace scalescope {

/// Sorts by track, then start, with a parent before its children, and fills `track_first`. Slices that
/// tie keep their order. Returns the old id of each slice; nothing if all were in order.
BulkVector<SliceId> sort_columns(SliceColumns& slices, size_t track_count);

/// Sets `link` to the parent of each host slice of the rank. A slice that ends inside
/// a later one is no parent to it. Returns how often that happens, other than between a frame and a range.
int64_t nest_slices(SliceColumns& slices, const RankTracks& rank);

}  // namespace scalescope
