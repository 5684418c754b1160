#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>
#include <optional>
#include <ranges>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/error.h"
#include "support/resources/parallel.h"
#include "support/text/text.h"
#include "trace/builder/builder.h"
#include "trace/clocks/clocks.h"
#include "trace/clocks/meetings.h"
#include "trace/clocks/shift.h"

namespace scalescope {
namespace clocks {
namespace {

// How far apart the ends of one collective may be. On the host they wait for the system's scheduler.
constexpr int64_t device_tolerance_ns = 100'000;
constexpr int64_t host_tolerance_ns = 3'000'000;

struct TimeExtent {
  int64_t start_ns = max_time_ns;
  int64_t end_ns = -max_time_ns;

  bool empty() const { return start_ns > end_ns; }
  bool overlaps(const TimeExtent& other) const {
    return start_ns <= other.end_ns && other.start_ns <= end_ns;
  }
};

/// The correction that leads back.
Correction reversed(const Correction& line) {
  return {line.at_ns + line.ns, -line.ns, -line.slope / (1 + line.slope)};
}

/// One correction and then another. Throws std::range_error if they add up to more than `most_ns`.
Correction chained(const Correction& first, const Correction& second, int64_t most_ns = max_time_ns / 2) {
  const __int128_t ns =
      __int128_t{first.ns} + second.ns + second.drift_ns(__int128_t{first.at_ns} + first.ns);
  if (ns > most_ns || ns < -most_ns) throw std::range_error("clock correction");
  return {first.at_ns, static_cast<int64_t>(ns), first.slope + second.slope + first.slope * second.slope};
}

/// Joins ranks into sets with a common clock, one pair at a time.
class Alignment {
 public:
  explicit Alignment(const Trace& trace) : trace_(trace), clocks_(trace.ranks().size()) {
    for (size_t rank = 0; rank < clocks_.size(); ++rank) clocks_[rank].set = rank;
    for (TrackId track = 0; track < trace.tracks().size(); ++track) {
      TimeExtent& extent = clocks_[trace.rank_index(trace.tracks()[track].rank)].extent;
      for (const SliceId slice : trace.slices_of(track))
        extent = {std::min(extent.start_ns, trace.start_ns(slice)),
                  std::max(extent.end_ns, trace.end_ns(slice))};
    }
    for (Clock& clock : clocks_)
      clock.correction.at_ns = std::midpoint(clock.extent.start_ns, clock.extent.end_ns);
    for (const MeetingGroup& group : find_groups(trace)) follow(group);
    join_by_origin();
    join_the_rest();
    keep_most_in_place();
  }

  /// A rank's correction, given for the middle of the rank's recording.
  const Correction& correction(size_t rank) const { return clocks_[rank].correction; }
  /// How much the correction changes from there to the recording's end.
  int64_t drift_ns(size_t rank) const {
    return std::abs(correction(rank).drift_ns(clocks_[rank].extent.end_ns));
  }
  /// The ranks that no collective ties to most others.
  const std::vector<size_t>& unaligned() const { return unaligned_; }

 private:
  struct Clock {
    size_t set = 0;
    Correction correction;  // Onto the clock of its set.
    TimeExtent extent;
    std::optional<size_t> misfit;  // A rank whose collectives should have fitted this one's, and did not.
  };

  const std::string& origin(size_t rank) const { return trace_.ranks()[rank].origin; }

  /// Moves the set of `second`, whose times `between` puts on the clock of `first`.
  void join(size_t first, size_t second, const Correction& between) {
    const size_t moved = clocks_[second].set;
    try {
      const Correction move =
          chained(chained(reversed(clocks_[second].correction), between), clocks_[first].correction);
      for (Clock& clock : clocks_) {
        if (clock.set != moved) continue;
        clock.set = clocks_[first].set;
        clock.correction = chained(clock.correction, move);
      }
    } catch (const std::range_error&) {
      throw InputError(fmt::format("the clocks of {} and {} are over 60 years apart", quote(origin(first)),
                                   quote(origin(second))));
    }
  }

  /// Each rank is compared with the one that recorded most. Where that fails, it is tried with its neighbour,
  /// which is its peer in a pipeline or in a group that the trace does not name.
  void follow(const MeetingGroup& group) {
    const size_t longest = std::ranges::max_element(group.by_rank, {}, [](const auto& rank) {
                             return rank.second.size();
                           })->first;
    std::optional<size_t> previous;
    for (const auto& [rank, meetings] : group.by_rank) {
      try_to_join(group, longest, rank);
      if (previous && *previous != longest && rank != longest) try_to_join(group, *previous, rank);
      previous = rank;
    }
  }

  void try_to_join(const MeetingGroup& group, size_t first, size_t second) {
    if (clocks_[first].set == clocks_[second].set) return;
    const int64_t tolerance_ns = group.on_host ? host_tolerance_ns : device_tolerance_ns;
    const std::optional<Offset> offset =
        find_offset(group.by_rank.at(first), group.by_rank.at(second), tolerance_ns);
    if (!offset) {
      if (group.pairwise) return;  // A middle stage has two peers, so its list fits neither's.
      clocks_[first].misfit = second;
      clocks_[second].misfit = first;
      return;
    }
    // Threads wake unevenly, so where they end a collective, a small offset says more of them than of clocks.
    const bool threads = group.on_host || trace_.info().source == Source::cpu;
    const bool shared = !origin(first).empty() && origin(first) == origin(second);
    const int64_t noise_ns = threads ? 2 * offset->spread_ns : 0;
    const int64_t believed_ns = shared ? (threads ? host_tolerance_ns : device_tolerance_ns) : 0;
    const int64_t ignored_ns = std::max(noise_ns, believed_ns);
    const bool same = std::abs(offset->correction.ns) <= ignored_ns && offset->drift_ns / 2 <= ignored_ns;
    join(first, second, same ? Correction{} : offset->correction);
  }

  void join_by_origin() {
    std::map<std::string_view, size_t> first_of;
    for (size_t rank = 0; rank < clocks_.size(); ++rank) {
      const size_t first = first_of.try_emplace(origin(rank), rank).first->second;
      if (!origin(rank).empty() && clocks_[first].set != clocks_[rank].set) join(first, rank, {});
    }
  }

  /// With nothing to go by, clocks are believed if they have the recordings overlap. Otherwise the recordings
  /// are taken to begin together.
  void join_the_rest() {
    std::vector<size_t> sizes(clocks_.size());
    for (const Clock& clock : clocks_) sizes[clock.set] += clock.extent.empty() ? 0 : 1;
    const auto leader = static_cast<size_t>(
        std::ranges::max_element(
            clocks_, {}, [&](const Clock& clock) { return clock.extent.empty() ? 0 : sizes[clock.set]; }) -
        clocks_.begin());
    std::optional<RankNames> leaders_names;
    for (size_t rank = 0; rank < clocks_.size(); ++rank) {
      const Clock& clock = clocks_[rank];
      if (clock.set == clocks_[leader].set || clock.extent.empty()) continue;
      const bool at_once = clock.extent.overlaps(clocks_[leader].extent);
      if (clock.misfit && !clock.extent.overlaps(clocks_[*clock.misfit].extent)) refuse(*clock.misfit, rank);
      if (!at_once || ranks_guessed()) {
        if (!leaders_names) leaders_names = names_of(leader);
        if (!run_alike(*leaders_names, names_of(rank))) refuse_as_unlike(leader, rank);
      }
      // Ranks that exchange nothing have no use for a common clock.
      for (size_t member = 0; member < clocks_.size() && (clock.misfit || !at_once); ++member) {
        if (clocks_[member].set == clock.set) unaligned_.push_back(member);
      }
      join(leader, rank, {.ns = at_once ? 0 : clocks_[leader].extent.start_ns - clock.extent.start_ns});
    }
  }

  bool ranks_guessed() const { return trace_.defects()[static_cast<size_t>(Defect::guessed_rank)] > 0; }

  struct RankNames {
    std::set<NameId> kernels;
    std::set<NameId> all;
  };

  RankNames names_of(size_t rank) const {
    RankNames names;
    const std::span<const Track> tracks = trace_.tracks();
    for (const Track& track : std::ranges::equal_range(tracks, trace_.ranks()[rank].rank, {}, &Track::rank)) {
      for (const SliceId slice : trace_.slices_of(static_cast<TrackId>(&track - tracks.data()))) {
        names.all.insert(trace_.name_id(slice));
        if (trace_.kind(slice) == SliceKind::kernel) names.kernels.insert(trace_.name_id(slice));
      }
    }
    return names;
  }

  /// Whether half the kernels of the rank with fewer are also the other's. Where one ran none, as a parameter
  /// server does, any name in common will do.
  static bool run_alike(const RankNames& ours, const RankNames& theirs) {
    const ptrdiff_t fewer = std::min(std::ssize(ours.kernels), std::ssize(theirs.kernels));
    if (fewer == 0)
      return std::ranges::any_of(ours.all, [&](NameId name) { return theirs.all.contains(name); });
    return 2 * std::ranges::count_if(ours.kernels,
                                     [&](NameId name) { return theirs.kernels.contains(name); }) >=
           fewer;
  }

  [[noreturn]] void refuse_as_unlike(size_t first, size_t second) const {
    throw InputError(fmt::format(
        "{} and {} are from different runs: they run different work, and no collective ties them. "
        "To set one against the other, use `scalescope explain --baseline` or `scalescope compare`",
        quote(origin(first)), quote(origin(second))));
  }

  [[noreturn]] void refuse(size_t first, size_t second) const {
    throw InputError(
        fmt::format("{} and {} are from different runs: they were recorded {} apart, and their collectives "
                    "do not fit together",
                    quote(origin(first)), quote(origin(second)),
                    format_duration(static_cast<double>(
                        std::abs(clocks_[first].extent.start_ns - clocks_[second].extent.start_ns)))));
  }

  /// The clock of the result is that of the first rank with which most others agree.
  void keep_most_in_place() {
    std::vector<int64_t> sorted;
    for (const Clock& clock : clocks_) {
      if (!clock.extent.empty()) sorted.push_back(clock.correction.ns);
    }
    std::ranges::sort(sorted);
    const auto agreeing = [&](const Clock& clock) {
      return std::ranges::upper_bound(sorted, clock.correction.ns + device_tolerance_ns) -
             std::ranges::lower_bound(sorted, clock.correction.ns - device_tolerance_ns);
    };
    const auto kept = std::ranges::max_element(clocks_, {}, agreeing);
    const Correction back = reversed(kept->correction);
    for (Clock& clock : clocks_)
      clock.correction = clock.extent.empty() || &clock == &*kept
                             ? Correction{}
                             : chained(clock.correction, back, max_time_ns);
  }

  const Trace& trace_;
  std::vector<Clock> clocks_;  // Like Trace::ranks().
  std::vector<size_t> unaligned_;
};

std::string note_unaligned(const Trace& trace, const std::vector<size_t>& ranks) {
  const Rank& first = trace.ranks()[ranks.front()];
  const std::string_view origin = first.origin;
  return fmt::format(
      "No collectives tie rank {}{}{} to the other ranks. Check that they are from one run: waiting between "
      "them is not measured.",
      first.rank, origin.empty() ? "" : fmt::format(" ({})", quote(origin.substr(origin.rfind('/') + 1))),
      ranks.size() > 1 ? fmt::format(" and {} more", ranks.size() - 1) : "");
}

/// A sentence for the report; empty unless a clock drifts by more than the ends of a collective differ.
std::string note_drift(const Trace& trace, const Alignment& alignment) {
  const auto drift_of = [&](size_t rank) { return alignment.drift_ns(rank); };
  const size_t most = std::ranges::max(std::views::iota(size_t{0}, trace.ranks().size()), {}, drift_of);
  if (2 * drift_of(most) < device_tolerance_ns) return "";
  const double slope = alignment.correction(most).slope;
  return fmt::format("Clock drift was corrected: that of rank {} ran {:.3g} ppm {}.",
                     trace.ranks()[most].rank, std::abs(slope) * 1e6, slope < 0 ? "fast" : "slow");
}

}  // namespace
}  // namespace clocks

void align_clocks(Trace& trace) {
  if (trace.ranks_.size() < 2) return;
  const clocks::Alignment alignment(trace);
  const auto move = [&](int64_t& time_ns, size_t rank) {
    const clocks::Correction& line = alignment.correction(rank);
    shift_time(time_ns, line.ns + line.drift_ns(time_ns), trace.ranks_[rank]);
  };
  for_each_in_parallel(trace.ranks_.size(), [&](size_t rank) {
    if (alignment.correction(rank).ns == 0 && alignment.correction(rank).slope == 0) return;
    for (const SliceId slice : trace.slices_of(trace.tracks_of_rank(rank))) {
      move(trace.slices_.start_ns[slice], rank);
      move(trace.slices_.end_ns[slice], rank);
    }
  });
  for (CounterSample& sample : trace.counters_) {
    const size_t rank = trace.rank_index(sample.rank);
    if (rank < trace.ranks_.size() && trace.ranks_[rank].rank == sample.rank) move(sample.time_ns, rank);
  }
  for (size_t rank = 0; rank < trace.ranks_.size(); ++rank) {
    Rank& moved = trace.ranks_[rank];
    shift_time(moved.clock_offset_ns, alignment.correction(rank).ns, moved);
    shift_time(moved.clock_correction_ns, alignment.correction(rank).ns, moved);
  }
  if (std::string note = clocks::note_drift(trace, alignment); !note.empty())
    trace.notes_.push_back(std::move(note));
  if (alignment.unaligned().empty()) return;
  trace.defects_[static_cast<size_t>(Defect::unaligned_clock)] = std::ssize(alignment.unaligned());
  trace.notes_.push_back(clocks::note_unaligned(trace, alignment.unaligned()));
}

}  // namespace scalescope
