#include "trace/clocks/meetings.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <string_view>
#include <tuple>
#include <utility>

namespace scalescope::clocks {
namespace {

/// A rank's marked steps: when each begins, and its name.
using StepNames = std::vector<std::pair<int64_t, NameId>>;
using IssuedSlices = std::vector<std::pair<int64_t, SliceId>>;

bool names_host_collective(std::string_view name) {
  const bool backend = name.starts_with("gloo:") || name.starts_with("mpi:");
  return backend && name.find("::") == std::string_view::npos && !name.ends_with("send") &&
         !name.ends_with("recv");
}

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

size_t shortest_list(const Group& group) {
  size_t shortest = SIZE_MAX;
  for (const auto& [rank, meetings] : group.by_rank) shortest = std::min(shortest, meetings.size());
  return shortest;
}

}  // namespace

size_t rank_index(const Trace& trace, int32_t rank) {
  return static_cast<size_t>(std::ranges::lower_bound(trace.ranks(), rank, {}, &Rank::rank) -
                             trace.ranks().begin());
}

std::vector<Group> find_groups(const Trace& trace) {
  std::vector<bool> host_collective;
  for (const std::string& name : trace.names()) host_collective.push_back(names_host_collective(name));

  std::vector<StepNames> steps(trace.ranks().size());
  std::map<std::tuple<bool, NameId, size_t, int32_t>, IssuedSlices>
      lists;  // By host, group, rank and device.
  for (TrackId id = 0; id < trace.tracks().size(); ++id) {
    const Track& track = trace.tracks()[id];
    const size_t rank = rank_index(trace, track.rank);
    const bool on_host = track.kind != TrackKind::stream;
    for (const SliceId slice : trace.slices_of(id)) {
      if (trace.kind(slice) == SliceKind::step) {
        steps[rank].emplace_back(trace.start_ns(slice), trace.name_id(slice));
      } else if (on_host ? host_collective[trace.name_id(slice)]
                         : trace.kind(slice) == SliceKind::collective) {
        const SliceId issuer = trace.launch(slice) == no_id ? slice : trace.launch(slice);
        lists[{on_host, trace.detail(slice).group, rank, track.device}].emplace_back(trace.start_ns(issuer),
                                                                                     slice);
      }
    }
  }
  for (StepNames& names : steps) {
    std::ranges::sort(names);
    if (names.size() > 1 && names[0].second == names[1].second) names.clear();
  }

  std::map<std::pair<bool, NameId>, Group> named;
  for (auto& [key, slices] : lists) {
    const auto& [on_host, name, rank, device] = key;
    Group& group = named[{on_host, name}];
    group.on_host = on_host;
    std::vector<Meeting>& meetings = group.by_rank[rank];
    if (slices.size() > meetings.size()) meetings = meetings_of(trace, std::move(slices), steps[rank]);
  }
  std::vector<Group> groups;
  for (auto& [key, group] : named) {
    if (group.by_rank.size() > 1) groups.push_back(std::move(group));
  }
  std::ranges::stable_sort(groups, std::greater(), [](const Group& group) {
    return std::pair(!group.on_host, shortest_list(group));
  });
  return groups;
}

}  // namespace scalescope::clocks
