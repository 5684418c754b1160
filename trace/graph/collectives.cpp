#include "trace/graph/collectives.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <map>
#include <numeric>
#include <utility>

#include "trace/graph/point_to_point.h"

namespace scalescope {
namespace {

/// One group's collectives on each of its devices, by rank and device index, in the order of issue.
using GroupWork = std::map<std::pair<int32_t, int32_t>, std::vector<SliceId>>;
/// The members of each collective.
using Members = std::vector<std::vector<SliceId>>;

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

/// gloo's threads note when they start and end only once they get a core.
int64_t max_skew_ns(const Trace& trace) {
  constexpr int64_t max_scheduling_delay_ns = 10'000'000;
  return trace.info().threads_are_devices ? max_scheduling_delay_ns : max_member_skew_ns;
}

bool ran_together(const Trace& trace, SliceId first, SliceId second) {
  return trace.start_ns(first) - trace.end_ns(second) <= max_skew_ns(trace) &&
         trace.start_ns(second) - trace.end_ns(first) <= max_skew_ns(trace);
}

/// Members end together, so both lists are walked by their ends. Returns how many of `list` found a
/// collective; each of the others begins a new one.
size_t add_by_time(const Trace& trace, std::vector<SliceId> list, Members& collectives) {
  const auto end_of = [&](SliceId work) { return trace.end_ns(work); };
  std::ranges::stable_sort(list, {}, end_of);
  std::ranges::stable_sort(collectives, {}, [&](const auto& members) { return end_of(members.front()); });
  const size_t known = collectives.size();
  const auto apart = [&](size_t collective, size_t work) {
    if (collective == known || work == list.size()) return INT64_MAX;
    return std::abs(end_of(collectives[collective].front()) - end_of(list[work]));
  };
  size_t matched = 0;
  for (size_t collective = 0, work = 0; work < list.size();) {
    const int64_t here = apart(collective, work);
    const bool nearest =
        collective < known && here <= apart(collective + 1, work) && here <= apart(collective, work + 1);
    if (nearest && ran_together(trace, collectives[collective].front(), list[work])) {
      collectives[collective++].push_back(list[work++]);
      ++matched;
    } else if (collective < known && end_of(collectives[collective].front()) < end_of(list[work])) {
      ++collective;
    } else {
      collectives.push_back({list[work++]});
    }
  }
  return matched;
}

/// By order if all recorded the same collectives. By time if one began later, ended sooner or lost some.
Members match_without_numbers(const Trace& trace, const GroupWork& group) {
  const std::vector<SliceId>& first = group.begin()->second;
  bool same_length = true;
  size_t together = 0;
  Members by_order(first.size());
  for (const auto& [device, list] : group) {
    same_length = same_length && list.size() == first.size();
    for (size_t index = 0; same_length && index < list.size(); ++index) {
      by_order[index].push_back(list[index]);
      together += ran_together(trace, first[index], list[index]) ? 1 : 0;
    }
  }
  if (same_length && together == first.size() * group.size()) return by_order;

  Members by_time;
  size_t matched = first.size();
  for (const auto& [device, list] : group) matched += add_by_time(trace, list, by_time);
  std::ranges::stable_sort(by_time, {}, [&](const auto& members) { return trace.end_ns(members.front()); });
  return same_length && together >= matched ? by_order : by_time;
}

/// Empty unless most members with the same number ran together: a recorder that joined late may count from
/// zero.
Members match_by_numbers(const Trace& trace, const GroupWork& group) {
  if (!has_sequence_numbers(trace, group)) return {};
  std::map<int64_t, std::vector<SliceId>> numbered;
  int64_t agreement = 0;
  for (const auto& [device, list] : group) {
    for (const SliceId work : list) {
      std::vector<SliceId>& members = numbered[trace.detail(work).sequence];
      if (!members.empty()) agreement += ran_together(trace, members.front(), work) ? 1 : -1;
      members.push_back(work);
    }
  }
  Members collectives;
  if (agreement < 0) return collectives;
  for (auto& [number, members] : numbered) collectives.push_back(std::move(members));
  return collectives;
}

/// Whether a group that has `recorded` devices in the trace has no others.
bool is_whole_group(const Trace& trace, SliceId member, size_t recorded) {
  // A simulation leaves out only devices that do as the recorded ones, so none of them joins later.
  if (trace.info().source == Source::sim) return true;
  const int32_t size = trace.detail(member).group_size;
  if (size > 0) return std::cmp_greater_equal(recorded, size);
  return recorded > 1 && std::cmp_greater_equal(trace.ranks().size(), trace.info().world_size);
}

struct MemberTimes {
  SliceId last = no_id;
  int64_t last_start_ns = INT64_MIN;
  int64_t first_end_ns = INT64_MAX;
};

/// It takes every collective's first member, then its second, and so on, which keeps to one rank at a time.
std::vector<MemberTimes> times_of_members(const Trace& trace, const Members& collectives) {
  std::vector<MemberTimes> times(collectives.size());
  std::vector<size_t> open(collectives.size());
  std::iota(open.begin(), open.end(), 0);
  for (size_t place = 0; !open.empty(); ++place) {
    std::erase_if(open, [&](size_t index) { return collectives[index].size() == place; });
    for (const size_t index : open) {
      const SliceId member = collectives[index][place];
      MemberTimes& own = times[index];
      own.first_end_ns = std::min(own.first_end_ns, trace.end_ns(member));
      if (trace.start_ns(member) > own.last_start_ns)
        own = {member, trace.start_ns(member), own.first_end_ns};
    }
  }
  return times;
}

void match_group(const Trace& trace, const GroupWork& group, CollectiveMatching& matching) {
  Members collectives = match_by_numbers(trace, group);
  if (collectives.empty()) collectives = match_without_numbers(trace, group);
  const std::vector<MemberTimes> times = times_of_members(trace, collectives);
  for (size_t index = 0; index < collectives.size(); ++index) {
    std::vector<SliceId>& members = collectives[index];
    const SliceId last = times[index].last;
    const bool matched = members.size() == group.size() &&
                         times[index].last_start_ns - times[index].first_end_ns <= max_skew_ns(trace);
    if (!matched) ++matching.unmatched;
    const bool whole = matched && is_whole_group(trace, last, group.size());
    matching.collectives.push_back({.members = std::move(members), .last = whole ? last : no_id});
  }
}

/// Transfers with no direction in which the whole group ends together are one exchange, as round a ring, or
/// an all-to-all that nothing names. Any others are between two devices.
void match_transfers(const Trace& trace, const GroupWork& group, CollectiveMatching& matching) {
  std::vector<std::vector<SliceId>> lists;
  bool directed = false;
  for (const auto& [device, list] : group) {
    lists.push_back(list);
    for (const SliceId work : list)
      directed = directed || trace.operation(work) != CollectiveOp::send_receive;
  }
  CollectiveMatching found;
  if (!directed || group.size() == 1) match_group(trace, group, found);
  if (found.collectives.empty() || 2 * found.unmatched > std::ssize(found.collectives)) {
    found.collectives = pair_transfers(trace, lists);
    found.unmatched = std::ranges::count(found.collectives, no_id, &CollectiveNode::last);
  }
  matching.unmatched += found.unmatched;
  std::ranges::move(found.collectives, std::back_inserter(matching.collectives));
}

}  // namespace

CollectiveMatching match_collectives(const Trace& trace, std::span<const SliceId> work) {
  // A group's sends and receives involve only some of its members, so they are kept from its collectives.
  std::map<std::pair<NameId, bool>, GroupWork> groups;
  for (const SliceId slice : work) {
    const Track& stream = trace.track(slice);
    groups[{trace.detail(slice).group, is_point_to_point(trace.operation(slice))}]
          [{stream.rank, stream.device}]
              .push_back(slice);
  }
  CollectiveMatching matching;
  for (const auto& [key, group] : groups)
    (key.second ? match_transfers : match_group)(trace, group, matching);
  return matching;
}

}  // namespace scalescope
