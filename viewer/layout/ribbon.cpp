#include "viewer/layout/ribbon.h"

#include <algorithm>

namespace scalescope::viewer {

Ribbon::Ribbon(std::span<const reports::Segment> segments) {
  bounds_ns_.reserve(segments.size() + 1);
  buckets_.reserve(segments.size());
  blamed_.reserve(segments.size());
  int64_t longest_ns = 0;
  for (const reports::Segment& segment : segments) {
    // Nearly every wait for a launch has parts, in the operator and in the queue. The longest speaks for all.
    const bool continues = size() > 0 && buckets_.back() == segment.bucket &&
                           (segment.bucket == Bucket::launch || blamed_.back() == segment.blamed);
    if (continues && segment.duration_ns() > longest_ns) blamed_.back() = segment.blamed;
    longest_ns = std::max(continues ? longest_ns : 0, segment.duration_ns());
    if (continues) continue;
    bounds_ns_.push_back(segment.start_ns);
    buckets_.push_back(segment.bucket);
    blamed_.push_back(segment.blamed);
  }
  if (!segments.empty()) bounds_ns_.push_back(segments.back().end_ns);
  settle(bounds_ns_, buckets_, blamed_);
  blocks_.summarize(*this);
}

BucketTimes Ribbon::times_in(TimeRange range) const {
  const size_t first = first_ending_after(*this, range.start_ns);
  const size_t last = std::min(first_ending_after(*this, range.end_ns) + 1, size());
  if (first >= last) return {};
  BucketTimes times = blocks_.sum(*this, first, last);
  const auto clip = [&](size_t item) {
    times[buckets_[item]] -= time_of(item).length_ns() - time_of(item).overlap_ns(range);
  };
  clip(first);
  if (last - 1 > first) clip(last - 1);
  return times;
}

size_t Ribbon::item_at(int64_t time_ns) const {
  const size_t item = first_ending_after(*this, time_ns);
  return item < size() && bounds_ns_[item] <= time_ns ? item : size();
}

}  // namespace scalescope::viewer
