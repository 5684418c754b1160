#include "viewer/layout/links.h"

#include <algorithm>
#include <optional>

namespace scalescope::viewer {
namespace {

std::vector<Link> links_of_work(const Timeline& timeline, SliceId work) {
  const Trace& trace = timeline.trace();
  std::vector<Link> links;
  if (trace.launch(work) != no_id) links.push_back({trace.launch(work), work});
  const std::span<const SliceId> members = timeline.collective_of(work);
  if (members.empty()) return links;
  const SliceId last = last_to_arrive(timeline, work);
  for (const SliceId member : members) {
    if (member != last && links.size() < max_links) links.push_back({last, member});
  }
  return links;
}

std::vector<Link> links_of_host(const Timeline& timeline, SliceId slice) {
  const Trace& trace = timeline.trace();
  std::vector<Link> links;
  for (TrackId track = 0; track < trace.tracks().size(); ++track) {
    if (trace.tracks()[track].kind != TrackKind::stream ||
        trace.tracks()[track].rank != trace.track(slice).rank)
      continue;
    for (const SliceId work : trace.slices_of(track)) {
      // A slice's descendants follow it in the trace, and start before it ends.
      const SliceId call = trace.launch(work);
      if (call == no_id || call < slice || trace.track_id(call) != trace.track_id(slice)) continue;
      if (call != slice && trace.start_ns(call) >= trace.end_ns(slice)) continue;
      links.push_back({call, work});
      if (links.size() == max_links) return links;
    }
  }
  return links;
}

}  // namespace

std::vector<Link> links_of(const Timeline& timeline, SliceId slice) {
  return is_device_work(timeline.trace().kind(slice)) ? links_of_work(timeline, slice)
                                                      : links_of_host(timeline, slice);
}

SliceId last_to_arrive(const Timeline& timeline, SliceId collective) {
  return std::ranges::max(timeline.collective_of(collective), {},
                          [&](SliceId member) { return timeline.trace().start_ns(member); });
}

SliceId neighbour_of(const Timeline& timeline, SliceId slice, bool backwards) {
  const std::optional<size_t> index = timeline.lane_of(slice);
  if (!index) return no_id;
  const Lane& lane = timeline.lanes(timeline.trace().track_id(slice))[*index];
  const size_t item = lane.find(slice);
  if (backwards) return item > 0 ? lane[item - 1] : no_id;
  return item + 1 < lane.size() ? lane[item + 1] : no_id;
}

SliceId slice_at(const Timeline& timeline, const reports::Place& place) {
  const Trace& trace = timeline.trace();
  for (TrackId track = 0; track < trace.tracks().size(); ++track) {
    if (trace.tracks()[track].rank != place.rank || trace.tracks()[track].device != place.device) continue;
    for (const Lane& lane : timeline.lanes(track)) {
      const SliceId slice = lane.slice_near(TimeRange{place.start_ns, place.end_ns}.middle_ns(), 0);
      if (slice != no_id && trace.name(slice) == place.name) return slice;
    }
  }
  return no_id;
}

SliceId explanation_at(const Timeline& timeline, size_t device, int64_t time_ns) {
  const DeviceLine& line = timeline.devices()[device];
  const size_t item = line.ribbon.item_at(time_ns);
  if (item == line.ribbon.size()) return no_id;
  if (line.ribbon.blamed(item) != no_id) return line.ribbon.blamed(item);
  SliceId running = no_id;  // Kinds of work take precedence in the order of their buckets.
  for (const TrackId stream : line.streams) {
    for (const Lane& lane : timeline.lanes(stream)) {
      const SliceId work = lane.slice_near(time_ns, 0);
      if (work == no_id) continue;
      if (running == no_id || timeline.trace().kind(work) < timeline.trace().kind(running)) running = work;
    }
  }
  return running == no_id ? next_work(timeline, device, time_ns) : running;
}

SliceId next_work(const Timeline& timeline, size_t device, int64_t time_ns) {
  const Trace& trace = timeline.trace();
  const auto start_of = [&](SliceId work) { return trace.start_ns(work); };
  SliceId first = no_id;
  for (const TrackId stream : timeline.devices()[device].streams) {
    const Trace::SliceRange all = trace.slices_of(stream);
    const auto work = std::ranges::lower_bound(all, time_ns, {}, start_of);
    if (work != all.end() && (first == no_id || start_of(*work) < start_of(first))) first = *work;
  }
  return first;
}

}  // namespace scalescope::viewer
