#pragma once

#include <cstdint>
#include <vector>

#include "support/resources/bulk.h"
#include "trace/model/trace.h"

namespace scalescope {

/// Finds the host slices of one rank by their correlation.
class CallIndex {
 public:
  CallIndex(const SliceColumns& slices, const RankTracks& rank);

  /// The call with this correlation (the outermost, if a driver call repeats it), or no_id.
  SliceId find(uint32_t correlation) const;
  /// The same, and quicker for correlations that rise. `hint` starts at 0, and keeps the place.
  SliceId find(uint32_t correlation, size_t& hint) const;
  /// The call with the highest correlation below this one, or no_id.
  SliceId before(uint32_t correlation) const;

 private:
  struct Entry {
    uint32_t correlation;
    SliceId call;
  };
  BulkVector<Entry> entries_;
};

/// Sets `link` to the launch of the rank's device work. Returns how much of it has none.
int64_t link_launches(SliceColumns& slices, const RankTracks& rank, const CallIndex& calls);

}  // namespace scalescope
