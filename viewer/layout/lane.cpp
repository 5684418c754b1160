#include "viewer/layout/lane.h"

#include <algorithm>
#include <utility>

namespace scalescope::viewer {
namespace {

template <class Place>
void place_in_lanes(const Trace& trace, TrackId track, const Place& place) {
  std::vector<int64_t> free_from_ns;
  for (const SliceId slice : trace.slices_of(track)) {
    size_t lane = 0;
    while (lane < free_from_ns.size() && free_from_ns[lane] > trace.start_ns(slice)) ++lane;
    if (lane == max_lanes) continue;
    if (lane == free_from_ns.size()) free_from_ns.emplace_back();
    free_from_ns[lane] = trace.end_ns(slice);
    place(slice, lane);
  }
}

}  // namespace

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
  place_in_lanes(trace, track, [&](SliceId slice, size_t lane) {
    if (lane == members.size()) members.emplace_back();
    members[lane].push_back(slice);
  });
  std::vector<Lane> lanes;
  lanes.reserve(members.size());
  for (std::vector<SliceId>& slices : members) lanes.emplace_back(trace, std::move(slices));
  return lanes;
}

TrackOutline outline_of(const Trace& trace, TrackId track) {
  TrackOutline outline;
  place_in_lanes(trace, track, [&](SliceId slice, size_t lane) {
    outline = {std::max(outline.lanes, lane + 1),
               {std::min(outline.time.start_ns, trace.start_ns(slice)),
                std::max(outline.time.end_ns, trace.end_ns(slice))}};
  });
  return outline;
}

}  // namespace scalescope::viewer
