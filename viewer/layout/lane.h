#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "trace/model/trace.h"
#include "viewer/layout/blocks.h"

namespace scalescope::viewer {

/// Slices of one track that do not overlap, in order: one line of the timeline. It refers to the trace.
class Lane {
 public:
  Lane(const Trace& trace, std::vector<SliceId> slices);

  size_t size() const { return slices_.size(); }
  SliceId operator[](size_t item) const { return slices_[item]; }
  TimeRange time_of(size_t item) const {
    return {trace_->start_ns(slices_[item]), trace_->end_ns(slices_[item])};
  }
  const BlockSums<int64_t>& blocks() const { return blocks_; }
  void add_to(int64_t& busy_ns, size_t item) const { busy_ns += trace_->duration_ns(slices_[item]); }

  int64_t busy_ns(const Fold& fold) const { return blocks_.sum(*this, fold.first, fold.last); }
  /// The slice nearest to this time, if it is within `reach_ns`; otherwise no_id.
  SliceId slice_near(int64_t time_ns, int64_t reach_ns) const;
  /// Where the slice is in the lane, or size().
  size_t find(SliceId slice) const;

 private:
  const Trace* trace_;
  std::vector<SliceId> slices_;
  BlockSums<int64_t> blocks_;
};

/// Slices that nest deeper than this are left out.
inline constexpr size_t max_lanes = 128;

/// Puts each slice in the first lane that is free, which for nested slices is their depth.
std::vector<Lane> split_into_lanes(const Trace& trace, TrackId track);

/// What a row must know of a track before its slices are looked at.
struct TrackOutline {
  size_t lanes = 0;
  TimeRange time{INT64_MAX, INT64_MIN};
};
TrackOutline outline_of(const Trace& trace, TrackId track);

}  // namespace scalescope::viewer
