#pragma once

#include <cstdint>
#include <vector>

#include "support/resources/bulk.h"
#include "trace/model/records.h"

namespace scalescope {

/// The storage of a trace's slices: 41 bytes each, and a SliceDetail for the few that have one.
struct SliceColumns {
  BulkVector<int64_t> start_ns;
  BulkVector<int64_t> end_ns;
  BulkVector<SliceKind> kind;
  BulkVector<TrackId> track;
  BulkVector<NameId> name;
  BulkVector<uint32_t> correlation;
  BulkVector<uint32_t> blocks;
  BulkVector<uint32_t> detail;  // Into `details`, whose first entry is the default.
  BulkVector<SliceDetail> details{SliceDetail{}};

  // Filled once the slices are sorted:
  BulkVector<SliceId> link;             // The parent of a host slice, the launch of device work.
  std::vector<SliceId> track_first{0};  // One more than there are tracks.

  SliceId size() const { return static_cast<SliceId>(start_ns.size()); }

  SliceRecord record(SliceId slice) const {
    return {track[slice],  kind[slice],        name[slice],  start_ns[slice],
            end_ns[slice], correlation[slice], blocks[slice]};
  }
};

}  // namespace scalescope
