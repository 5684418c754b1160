#include "trace/graph_collectives.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

namespace scalescope {
namespace {

/// Members run at the same time. If one starts this long after another has ended, the match is wrong
/// or the clocks disagree.
constexpr int64_t max_member_skew_ns = 100'000;

/// One group's collectives on each of its devices, by rank and device index, in the order of issue.
using GroupWork = std::map<std::pair<int32_t, int32_t>, std::vector<SliceId>>;
using MembersByNumber = std::map<int64_t, std::vector<SliceId>>;

/// Whether each device gives each of its collectives a number of its own.
bool has_sequence_numbers(const Trace& trace, const GroupWork& group) {
  return std::ranges::all_of(group, [&](const auto& device) {
    std::vector<int64_t> numbers;
    numbers.reserve(device.second.size());
    for (const SliceId work : device.second) numbers.push_back(trace.detail(work).sequence);
    std::ranges::sort(numbers);
    return numbers.front() >= 0 && std::ranges::adjacent_find(numbers) == numbers.end();
  });
}

MembersByNumber number_by_sequence(const Trace& trace, const GroupWork& group) {
  MembersByNumber members;
  for (const auto& [device, list] : group) {
    for (const SliceId work : list) members[trace.detail(work).sequence].push_back(work);
  }
  return members;
}

/// A shorter list began later or ended sooner. Members end together, which tells where it begins.
MembersByNumber number_by_order(const Trace& trace, const GroupWork& group) {
  const std::vector<SliceId>& longest =
      std::ranges::max_element(group, {}, [](const auto& device) { return device.second.size(); })->second;
  MembersByNumber members;
  for (const auto& [device, list] : group) {
    const int64_t first_end_ns = trace.end_ns(list.front());
    const auto distance = [&](SliceId work) { return std::abs(trace.end_ns(work) - first_end_ns); };
    int64_t number =
        list.size() == longest.size() ? 0 : std::ranges::min_element(longest, {}, distance) - longest.begin();
    for (const SliceId work : list) members[number++].push_back(work);
  }
  return members;
}

/// Whether a group that has `recorded` devices in the trace has no others.
bool is_whole_group(const Trace& trace, SliceId member, size_t recorded) {
  const int32_t size = trace.detail(member).group_size;
  if (size > 0) return std::cmp_greater_equal(recorded, size);
  return recorded > 1 && std::cmp_greater_equal(trace.ranks().size(), trace.info().world_size);
}

void match_group(const Trace& trace, const GroupWork& group, CollectiveMatching& matching) {
  MembersByNumber numbered =
      has_sequence_numbers(trace, group) ? number_by_sequence(trace, group) : number_by_order(trace, group);
  for (auto& [number, members] : numbered) {
    const SliceId last = std::ranges::max(members, {}, [&](SliceId work) { return trace.start_ns(work); });
    const SliceId first_done =
        std::ranges::min(members, {}, [&](SliceId work) { return trace.end_ns(work); });
    const bool matched = members.size() == group.size() &&
                         trace.start_ns(last) - trace.end_ns(first_done) <= max_member_skew_ns;
    if (!matched) ++matching.unmatched;
    const bool whole = matched && is_whole_group(trace, last, group.size());
    matching.collectives.push_back({.members = std::move(members), .last = whole ? last : no_id});
  }
}

}  // namespace

CollectiveMatching match_collectives(const Trace& trace, std::span<const SliceId> work) {
  std::map<NameId, GroupWork> groups;
  for (const SliceId slice : work) {
    const Track& stream = trace.track(slice);
    groups[trace.detail(slice).group][{stream.rank, stream.device}].push_back(slice);
  }
  CollectiveMatching matching;
  for (const auto& [name, group] : groups) match_group(trace, group, matching);
  return matching;
}

}  // namespace scalescope
