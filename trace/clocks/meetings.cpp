#include "trace/clocks/meetings.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <tuple>
#include <utility>

namespace scalescope::clocks {
namespace {

/// A rank's marked steps: when each begins, and its name.
using StepNames = std::vector<std::pair<int64_t, NameId>>;
/// Whether it meets on the host, its name, and whether these are its sends and receives.
using GroupKey = std::tuple<bool, NameId, bool>;
using IssuedSlices = std::vector<std::pair<int64_t, SliceId>>;

std::vector<Meeting> meetings_of(const Trace& trace, IssuedSlices slices, const StepNames& steps) {
  std::ranges::stable_sort(slices, {}, &IssuedSlices::value_type::first);
  std::vector<Meeting> meetings;
  meetings.reserve(slices.size());
  for (const auto& [issued_ns, slice] : slices) {
    const auto next = std::ranges::upper_bound(steps, issued_ns, {}, &StepNames::value_type::first);
    meetings.push_back({trace.start_ns(slice), trace.end_ns(slice), trace.detail(slice).sequence,
                        trace.detail(slice).bytes, trace.name_id(slice),
                        next == steps.begin() ? no_id : std::prev(next)->second});
  }
  return meetings;
}

size_t shortest_list(const MeetingGroup& group) {
  size_t shortest = SIZE_MAX;
  for (const auto& [rank, meetings] : group.by_rank) shortest = std::min(shortest, meetings.size());
  return shortest;
}

}  // namespace

std::vector<MeetingGroup> find_groups(const Trace& trace) {
  const bool meets_on_host = trace.mentions(Topic::host_collective);
  std::vector<StepNames> steps(trace.ranks().size());
  std::map<std::tuple<GroupKey, size_t, int32_t>, IssuedSlices> lists;  // By group, rank and device.
  for (TrackId id = 0; id < trace.tracks().size(); ++id) {
    const Track& track = trace.tracks()[id];
    const size_t rank = trace.rank_index(track.rank);
    const bool on_host = track.kind != TrackKind::stream;
    for (const SliceId slice : trace.slices_of(id)) {
      if (trace.kind(slice) == SliceKind::step) {
        steps[rank].emplace_back(trace.start_ns(slice), trace.name_id(slice));
      } else if (on_host ? meets_on_host && trace.meaning(slice).has(Topic::host_collective)
                         : trace.kind(slice) == SliceKind::collective) {
        const SliceId issuer = trace.launch(slice) == no_id ? slice : trace.launch(slice);
        const SliceDetail& detail = trace.detail(slice);
        const GroupKey group{on_host, detail.group, is_point_to_point(detail.operation)};
        lists[{group, rank, track.device}].emplace_back(trace.start_ns(issuer), slice);
      }
    }
  }
  for (StepNames& names : steps) {
    std::ranges::sort(names);
    if (names.size() > 1 && names[0].second == names[1].second) names.clear();
  }

  std::map<GroupKey, MeetingGroup> named;
  for (auto& [key, slices] : lists) {
    const auto& [name, rank, device] = key;
    MeetingGroup& group = named[name];
    group.on_host = std::get<0>(name);
    group.pairwise = std::get<2>(name);
    std::vector<Meeting>& meetings = group.by_rank[rank];
    if (slices.size() > meetings.size()) meetings = meetings_of(trace, std::move(slices), steps[rank]);
  }
  std::vector<MeetingGroup> groups;
  for (auto& [key, group] : named) {
    if (group.by_rank.size() > 1) groups.push_back(std::move(group));
  }
  std::ranges::stable_sort(groups, std::greater(), [](const MeetingGroup& group) {
    return std::pair(!group.on_host, shortest_list(group));
  });
  return groups;
}

}  // namespace scalescope::clocks
