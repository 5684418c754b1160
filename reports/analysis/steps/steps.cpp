#include "reports/analysis/steps/steps.h"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <utility>

#include "reports/analysis/steps/unmarked/infer.h"

namespace scalescope::reports {
namespace {

std::vector<int64_t> marked_bounds(const Trace& trace, TrackId thread) {
  std::vector<int64_t> bounds_ns;
  for (const SliceId slice : trace.slices_of(thread)) {
    if (trace.kind(slice) != SliceKind::step) continue;
    if (!bounds_ns.empty()) {
      if (trace.end_ns(slice) <= bounds_ns.back()) continue;  // A mark inside a step.
      bounds_ns.pop_back();
    }
    bounds_ns.insert(bounds_ns.end(), {trace.start_ns(slice), trace.end_ns(slice)});
  }
  return bounds_ns;
}

/// By Rank::origin: a rank was not idle before its own profiler started.
std::map<std::string_view, std::vector<int64_t>> recording_bounds(const Trace& trace) {
  std::map<std::string_view, std::vector<int64_t>> recordings;
  for (TrackId track = 0; track < trace.tracks().size(); ++track) {
    const Trace::SliceRange slices = trace.slices_of(track);
    if (slices.empty()) continue;
    const Rank& rank = *std::ranges::lower_bound(trace.ranks(), trace.tracks()[track].rank, {}, &Rank::rank);
    std::vector<int64_t>& bounds_ns =
        recordings.try_emplace(rank.origin, std::vector<int64_t>{INT64_MAX, INT64_MIN}).first->second;
    bounds_ns[0] = std::min(bounds_ns[0], trace.start_ns(slices.front()));
    for (const SliceId slice : slices) bounds_ns[1] = std::max(bounds_ns[1], trace.end_ns(slice));
  }
  return recordings;
}

std::map<int32_t, HostSteps> find_host_steps(const Trace& trace) {
  std::map<int32_t, HostSteps> ranks;
  for (const Rank& rank : trace.ranks()) ranks[rank.rank] = {};
  const auto weight = [&](const HostSteps& steps) {
    return std::pair(steps.bounds_ns.size(), trace.slices_of(steps.thread).size());
  };
  for (TrackId track = 0; track < trace.tracks().size(); ++track) {
    if (trace.tracks()[track].kind != TrackKind::thread) continue;
    HostSteps steps{.thread = track, .bounds_ns = marked_bounds(trace, track)};
    steps.marked = !steps.bounds_ns.empty();
    HostSteps& best = ranks[trace.tracks()[track].rank];
    if (best.thread == no_id || weight(steps) > weight(best)) best = std::move(steps);
  }

  const auto is_marked = [](const auto& rank) { return rank.second.marked; };
  if (std::ranges::none_of(ranks, is_marked)) infer_steps(trace, ranks);
  const auto marked = std::ranges::find_if(ranks, is_marked);
  if (marked != ranks.end()) {
    for (auto& [rank, steps] : ranks) {
      if (!steps.marked) steps.bounds_ns = marked->second.bounds_ns;
    }
    return ranks;
  }
  const auto recordings = recording_bounds(trace);
  for (const Rank& rank : trace.ranks()) {
    const auto own = recordings.find(rank.origin);
    ranks[rank.rank].bounds_ns = recordings.empty()
                                     ? std::vector<int64_t>{0, 0}
                                     : (own == recordings.end() ? recordings.begin() : own)->second;
  }
  return ranks;
}

}  // namespace

Steps find_steps(const Graph& graph) {
  Steps steps{.ranks = find_host_steps(graph.trace())};
  for (const auto& [rank, host] : steps.ranks) {
    steps.marked = steps.marked || host.marked;
    steps.inference = std::max(steps.inference, host.inference);
  }
  return steps;
}

std::vector<ClosingWork> closing_work(const Graph& graph, const Steps& steps, TrackId stream) {
  const Trace& trace = graph.trace();
  const std::vector<int64_t>& bounds_ns = steps.ranks.at(trace.tracks()[stream].rank).bounds_ns;
  std::vector<ClosingWork> closing;
  ClosingWork later{.bound = bounds_ns.size()};  // Of the work passed so far, what holds the earliest bound.
  for (const SliceId work : trace.slices_of(stream) | std::views::reverse) {
    // A recording that is one step begins with all its work ahead.
    const size_t bound =
        steps.marked ? std::ranges::upper_bound(bounds_ns, graph.issued_ns(work)) - bounds_ns.begin() : 1;
    if (bound == bounds_ns.size() || (bound >= later.bound && trace.end_ns(work) <= trace.end_ns(later.work)))
      continue;
    closing.push_back({work, bound});
    if (bound <= later.bound) later = closing.back();
  }
  return closing;
}

std::vector<int64_t> device_step_bounds(const Graph& graph, const Steps& steps, int32_t rank,
                                        std::span<const TrackId> streams) {
  std::vector<int64_t> bounds_ns = steps.ranks.at(rank).bounds_ns;
  for (const TrackId stream : streams) {
    for (const auto& [work, bound] : closing_work(graph, steps, stream))
      bounds_ns[bound] = std::max(bounds_ns[bound], graph.trace().end_ns(work));
  }
  for (size_t step = 1; step < bounds_ns.size(); ++step) {
    bounds_ns[step] = std::max(bounds_ns[step], bounds_ns[step - 1]);
  }
  return bounds_ns;
}

std::optional<size_t> step_at(std::span<const int64_t> bounds_ns, int64_t time_ns) {
  const auto end = std::ranges::upper_bound(bounds_ns, time_ns);
  if (end == bounds_ns.begin() || end == bounds_ns.end()) return {};
  return static_cast<size_t>(end - bounds_ns.begin() - 1);
}

}  // namespace scalescope::reports
