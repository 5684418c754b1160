#include "probes/host/host_probe.h"

#include <algorithm>

namespace scalescope {

TrackLog::TrackLog(TrackId track, size_t capacity) : track_(track) {
  // Reserved pages cost nothing until they are written, but a very long run must not ask for more
  // address space than the system grants at once.
  constexpr size_t max_capacity = size_t{1} << 22;
  constexpr size_t usual_depth = 64;
  capacity = std::min(capacity, max_capacity);
  open_.reserve(usual_depth);
  slices_.reserve(capacity);
  details_.reserve(capacity);
  syncs_.reserve(capacity);
}

void TrackLog::copy_to(TraceBuilder& builder) const {
  auto detail = details_.begin();
  for (size_t index = 0; index < slices_.size(); ++index) {
    const bool described = detail != details_.end() && detail->first == index;
    builder.add_slice(slices_[index], described ? (detail++)->second : SliceDetail{});
  }
  for (const SyncRecord& sync : syncs_) builder.add_sync(sync);
}

TrackLog& HostProbe::add_track(Track track, size_t capacity) {
  return logs_.emplace_back(builder_.add_track(std::move(track)), capacity);
}

TraceBuilder HostProbe::finish() && {
  for (; !logs_.empty(); logs_.pop_front()) logs_.front().copy_to(builder_);
  return std::move(builder_);
}

}  // namespace scalescope
