#include "viewer/layout/lane.h"

#include <algorithm>
#include <utility>

namespace scalescope::viewer {

Lane::Lane(const Trace& trace, std::vector<SliceId> slices) : trace_(&trace), slices_(std::move(slices)) {
  slices_.shrink_to_fit();
  blocks_.summarize(*this);
}

SliceId Lane::slice_near(int64_t time_ns, int64_t reach_ns) const {
  const size_t next = first_ending_after(*this, time_ns);
  const int64_t after_ns = next < size() ? time_of(next).start_ns - time_ns : INT64_MAX;
  const int64_t before_ns = next > 0 ? time_ns - time_of(next - 1).end_ns : INT64_MAX;
  if (std::min(after_ns, before_ns) > reach_ns) return no_id;
  return slices_[after_ns <= before_ns ? next : next - 1];
}

size_t Lane::find(SliceId slice) const {
  const auto place = std::ranges::lower_bound(slices_, slice);
  return place != slices_.end() && *place == slice ? static_cast<size_t>(place - slices_.begin()) : size();
}

std::vector<Lane> split_into_lanes(const Trace& trace, TrackId track) {
  std::vector<std::vector<SliceId>> members;
  std::vector<int64_t> free_from_ns;
  for (const SliceId slice : trace.slices_of(track)) {
    size_t lane = 0;
    while (lane < members.size() && free_from_ns[lane] > trace.start_ns(slice)) ++lane;
    if (lane == max_lanes) continue;
    if (lane == members.size()) {
      members.emplace_back();
      free_from_ns.emplace_back();
    }
    members[lane].push_back(slice);
    free_from_ns[lane] = trace.end_ns(slice);
  }
  std::vector<Lane> lanes;
  lanes.reserve(members.size());
  for (std::vector<SliceId>& slices : members) lanes.emplace_back(trace, std::move(slices));
  return lanes;
}

}  // namespace scalescope::viewer
