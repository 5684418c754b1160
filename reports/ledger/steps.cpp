#include "reports/ledger/steps.h"

#include <algorithm>
#include <utility>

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

std::vector<int64_t> recording_bounds(const Trace& trace) {
  if (trace.slice_count() == 0) return {0, 0};
  std::vector<int64_t> bounds_ns{trace.start_ns(0), trace.end_ns(0)};
  for (SliceId slice = 1; slice < trace.slice_count(); ++slice) {
    bounds_ns[0] = std::min(bounds_ns[0], trace.start_ns(slice));
    bounds_ns[1] = std::max(bounds_ns[1], trace.end_ns(slice));
  }
  return bounds_ns;
}

}  // namespace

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

  const auto marked = std::ranges::find_if(ranks, [](const auto& rank) { return rank.second.marked; });
  const std::vector<int64_t> fallback_ns =
      marked != ranks.end() ? marked->second.bounds_ns : recording_bounds(trace);
  for (auto& [rank, steps] : ranks) {
    if (!steps.marked) steps.bounds_ns = fallback_ns;
  }
  return ranks;
}

std::vector<int64_t> device_step_bounds(const Trace& trace, const Graph& graph, const HostSteps& host,
                                        std::span<const SliceId> work) {
  std::vector<int64_t> bounds_ns = host.bounds_ns;
  for (const SliceId slice : work) {
    const auto next = static_cast<size_t>(std::ranges::upper_bound(host.bounds_ns, graph.issued_ns(slice)) -
                                          host.bounds_ns.begin());
    if (next < bounds_ns.size()) bounds_ns[next] = std::max(bounds_ns[next], trace.end_ns(slice));
  }
  for (size_t step = 1; step < bounds_ns.size(); ++step) {
    bounds_ns[step] = std::max(bounds_ns[step], bounds_ns[step - 1]);
  }
  return bounds_ns;
}

}  // namespace scalescope::reports
