#include "reports/analysis/replay/levelling.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "reports/analysis/topology/stages.h"
#include "support/resources/parallel.h"
#include "support/statistics.h"

namespace scalescope::reports {
namespace {

/// What a device and its rank's threads spend on a step themselves. Waiting is no part of it.
struct OwnTime {
  PerBucket<double> ns;  // The device's under `compute` and `copy`, and the threads' under the others.
  double background_ns = 0;
};

Bucket bucket_of_work(const Trace& trace, SliceId work) {
  if (trace.kind(work) == SliceKind::collective) return Bucket::transfer;
  return trace.kind(work) == SliceKind::kernel ? Bucket::compute : Bucket::copy;
}

void add_thread_time(const ReplayGraph& graph, TrackId thread, OwnTime& own) {
  const Track& track = graph.trace().tracks()[thread];
  const std::vector<int64_t>& bounds_ns = graph.host_steps(track.rank).bounds_ns;
  const auto steps = static_cast<double>(bounds_ns.size() - 1);
  std::span<const Activity> rest = graph.ledger().threads().activities(thread);
  for (const Stretch& stretch : graph.stretches(thread)) {
    if (stretch.end_ns <= bounds_ns.front() || stretch.end_ns > bounds_ns.back()) continue;
    if (track.kind == TrackKind::background_thread)
      own.background_ns += static_cast<double>(stretch.end_ns - stretch.start_ns) / steps;
    while (!rest.empty() && rest.front().end_ns <= stretch.start_ns) rest = rest.subspan(1);
    for (auto activity = rest.begin(); activity != rest.end() && activity->start_ns < stretch.end_ns;
         ++activity)
      own.ns[activity->bucket] += static_cast<double>(overlap_ns(*activity, stretch)) / steps;
  }
}

std::vector<OwnTime> own_times(const ReplayGraph& graph) {
  const Ledger& ledger = graph.ledger();
  const Trace& trace = graph.trace();
  const std::vector<OwnTime> ranks = map_in_parallel(trace.ranks().size(), [&](size_t rank) {
    OwnTime own;
    for (const TrackId thread : trace.tracks_of_rank(rank).threads()) add_thread_time(graph, thread, own);
    return own;
  });
  return map_in_parallel(ledger.devices().size(), [&](size_t index) {
    const DeviceLedger& device = ledger.devices()[index];
    const size_t rank = trace.rank_index(device.totals.rank);
    OwnTime own = rank < ranks.size() ? ranks[rank] : OwnTime();
    for (const SliceId work : device.work_in(trace)) {
      if (ledger.in_steps(work))
        own.ns[bucket_of_work(trace, work)] +=
            static_cast<double>(trace.duration_ns(work)) / static_cast<double>(device.totals.steps);
    }
    return own;
  });
}

/// The median of the peers that work and are not late, part by part.
OwnTime usual_time(const Ledger& ledger, std::span<const OwnTime> devices, std::span<const size_t> peers,
                   std::span<const size_t> late_devices) {
  const auto median_of = [&](const auto& part) {
    std::vector<double> values;
    for (const size_t device : peers) {
      if (ledger.devices()[device].worked() && !std::ranges::binary_search(late_devices, device))
        values.push_back(part(devices[device]));
    }
    return values.empty() ? HUGE_VAL : median(values);
  };
  OwnTime usual{.background_ns = median_of([](const OwnTime& own) { return own.background_ns; })};
  for (const Bucket bucket : all_buckets)
    usual.ns[bucket] = median_of([&](const OwnTime& own) { return own.ns[bucket]; });
  return usual;
}

/// An operator can block behind a collective with no call to show it, as when it loads a kernel. One that
/// lasts through a wait for a late device, and is nowhere near as long on a late rank, is taken to have done
/// so.
void release_blocked_operators(Edit& edit, std::span<const size_t> late_devices,
                               const std::map<int32_t, size_t>& late_ranks) {
  const Ledger& ledger = edit.graph().ledger();
  const Trace& trace = ledger.trace();
  const auto is_long_operator = [](const Activity& each) {
    return each.slice != no_id && (each.bucket == Bucket::host || each.bucket == Bucket::launch) &&
           each.end_ns - each.start_ns > max_launch_gap_ns;
  };
  std::map<NameId, int64_t> longest_when_late_ns;
  for (TrackId thread = 0; thread < trace.tracks().size(); ++thread) {
    if (!late_ranks.contains(trace.tracks()[thread].rank)) continue;
    for (const Activity& each : ledger.threads().activities(thread)) {
      if (!is_long_operator(each)) continue;
      int64_t& longest_ns = longest_when_late_ns[trace.name_id(each.slice)];
      longest_ns = std::max(longest_ns, each.end_ns - each.start_ns);
    }
  }
  for (TrackId thread = 0; thread < trace.tracks().size(); ++thread) {
    const int32_t rank = trace.tracks()[thread].rank;
    const auto device = std::ranges::lower_bound(ledger.devices(), rank, {},
                                                 [](const DeviceLedger& each) { return each.totals.rank; });
    if (late_ranks.contains(rank) || device == ledger.devices().end() || device->totals.rank != rank)
      continue;
    edit.scale_host(thread, [&](const Activity& each) {
      const int64_t ns = each.end_ns - each.start_ns;
      if (!is_long_operator(each) || 2 * longest_when_late_ns[trace.name_id(each.slice)] > ns) return 1.0;
      int64_t blocked_ns = 0;
      for (const Segment& wait : std::span(device->segments).subspan(device->segment_at(each.start_ns))) {
        if (wait.end_ns > each.end_ns) break;
        const std::optional<size_t> awaited = ledger.awaited_device(wait);
        if (!wait.idle() && awaited && std::ranges::binary_search(late_devices, *awaited))
          blocked_ns += overlap_ns(each, {wait.start_ns, wait.end_ns});
      }
      return 2 * blocked_ns > ns ? 1 - static_cast<double>(blocked_ns) / static_cast<double>(ns) : 1.0;
    });
  }
}

}  // namespace

void level_devices(Edit& edit, std::span<const size_t> late_devices) {
  const Ledger& ledger = edit.graph().ledger();
  const Trace& trace = ledger.trace();
  const std::vector<OwnTime> devices = own_times(edit.graph());
  const Stages stages = find_stages(ledger);
  std::vector<OwnTime> usual_by_stage;
  usual_by_stage.reserve(stages.peers.size());
  for (const std::vector<size_t>& peers : stages.peers)
    usual_by_stage.push_back(usual_time(ledger, devices, peers, late_devices));
  const auto factor = [](double own_ns, double usual_ns) {
    return own_ns > usual_ns ? usual_ns / own_ns : 1.0;
  };

  std::map<int32_t, size_t> late_ranks;  // Each with a late device.
  for (const size_t device : late_devices) late_ranks[ledger.devices()[device].totals.rank] = device;
  for (TrackId track = 0; track < trace.tracks().size(); ++track) {
    const auto late = late_ranks.find(trace.tracks()[track].rank);
    if (late == late_ranks.end()) continue;
    const OwnTime& host = devices[late->second];
    const OwnTime& usual = usual_by_stage[stages.stage_of[late->second]];
    if (trace.tracks()[track].kind == TrackKind::background_thread)
      edit.scale_thread(track, factor(host.background_ns, usual.background_ns));
    edit.scale_host(
        track, [&](const Activity& each) { return factor(host.ns[each.bucket], usual.ns[each.bucket]); });
    if (trace.tracks()[track].kind != TrackKind::stream) continue;
    for (const SliceId work : trace.slices_of(track)) {
      const Bucket bucket = bucket_of_work(trace, work);
      if (bucket != Bucket::transfer && std::ranges::binary_search(late_devices, ledger.device_of(work)))
        edit.scale_work(work, factor(devices[ledger.device_of(work)].ns[bucket], usual.ns[bucket]));
    }
  }
  release_blocked_operators(edit, late_devices, late_ranks);
  // Workers that the trace does not show can only be made to keep up.
  edit.drop_links([&](const TaskLink& link) {
    return link.kind == DependencyKind::loader && link.lag_ns > 0 &&
           late_ranks.contains(trace.track(link.waiter).rank);
  });
}

bool level_stages(Edit& edit, StageLevel level) {
  const Ledger& ledger = edit.graph().ledger();
  const Trace& trace = ledger.trace();
  const Stages stages = find_stages(ledger);
  if (!stages.is_pipeline()) return false;
  std::vector<double> devices_ns(ledger.devices().size());
  for (SliceId work = 0; work < trace.slice_count(); ++work) {
    if (trace.kind(work) != SliceKind::kernel || !ledger.in_steps(work)) continue;
    const size_t device = ledger.device_of(work);
    devices_ns[device] +=
        static_cast<double>(edit.work_ns(work)) / static_cast<double>(ledger.devices()[device].totals.steps);
  }
  // A stage is as long as its fastest device, so that a slow device stays as slow against its peers.
  std::vector<double> stages_ns;
  stages_ns.reserve(stages.peers.size());
  for (const std::vector<size_t>& peers : stages.peers)
    stages_ns.push_back(
        devices_ns[std::ranges::min(peers, {}, [&](size_t device) { return devices_ns[device]; })]);
  const double level_ns = level == StageLevel::mean ? mean(stages_ns) : std::ranges::max(stages_ns);
  for (SliceId work = 0; work < trace.slice_count(); ++work) {
    if (trace.kind(work) != SliceKind::kernel) continue;
    if (const double own_ns = stages_ns[stages.stage_of[ledger.device_of(work)]]; own_ns > 0)
      edit.scale_work(work, level_ns / own_ns);
  }
  return true;
}

}  // namespace scalescope::reports
