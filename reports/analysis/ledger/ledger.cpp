#include "reports/analysis/ledger/ledger.h"

#include <algorithm>
#include <utility>

#include "reports/analysis/ledger/classify.h"
#include "reports/analysis/ledger/roster.h"
#include "support/resources/parallel.h"

namespace scalescope::reports {
namespace {

/// Work that the trace lacks was issued before the first step too, so that step begins once it has ended.
void skip_backlog(const Ledger& ledger, DeviceLedger& device) {
  const Trace& trace = ledger.trace();
  const std::vector<int64_t>& host_ns = ledger.steps().ranks.at(device.totals.rank).bounds_ns;
  for (const TrackId stream : device.streams) {
    if (trace.slices_of(stream).empty()) continue;
    const SliceId work = trace.slices_of(stream).front();
    const auto rows = ledger.dependencies().table().of(work);
    if (std::ranges::count(rows, DependencyKind::backlog, &Dependency::kind) == 0) continue;
    const int64_t issued_ns = ledger.graph().issued_ns(work);
    if (issued_ns < host_ns[0] || issued_ns >= host_ns[1]) continue;
    device.after_backlog = work;
    device.step_bounds_ns[0] = std::max(device.step_bounds_ns[0], trace.start_ns(work));
  }
}

}  // namespace

size_t DeviceLedger::segment_at(int64_t time_ns) const {
  return static_cast<size_t>(std::ranges::upper_bound(segments, time_ns, {}, &Segment::end_ns) -
                             segments.begin());
}

Trace::SliceRange DeviceLedger::work_in(const Trace& trace) const {
  if (streams.empty()) return {};
  return Trace::SliceRange(*trace.slices_of(streams.front()).begin(), *trace.slices_of(streams.back()).end());
}

Ledger::Ledger(const Trace& trace, int32_t job_devices)
    : trace_(trace),
      graph_(trace),
      steps_(find_steps(graph_)),
      dependencies_(graph_, steps_),
      device_of_track_(trace.tracks().size()) {
  const Roster roster = make_roster(graph_, job_devices);
  job_devices_ = roster.job_devices;

  std::vector<size_t> rank_first;
  for (size_t index = 0; index < roster.devices.size(); ++index) {
    const Device& device = roster.devices[index];
    if (index == 0 || device.rank != roster.devices[index - 1].rank) rank_first.push_back(index);
    devices_.push_back({.totals = {.rank = device.rank, .device = device.index, .name = device.name},
                        .multiprocessors = device.multiprocessors});
  }
  rank_first.push_back(devices_.size());
  for (TrackId id = 0; id < trace.tracks().size(); ++id) {
    const Track& track = trace.tracks()[id];
    if (track.kind != TrackKind::stream) continue;
    const auto device = std::ranges::lower_bound(roster.devices, std::pair(track.rank, track.device), {},
                                                 [](const Device& d) { return std::pair(d.rank, d.index); });
    device_of_track_[id] = static_cast<size_t>(device - roster.devices.begin());
    devices_[device_of_track_[id]].streams.push_back(id);
  }

  for_each_in_parallel(rank_first.size() - 1, [&](size_t rank) {
    const auto own = std::span(devices_).subspan(rank_first[rank], rank_first[rank + 1] - rank_first[rank]);
    for (DeviceLedger& device : own) {
      device.step_bounds_ns = device_step_bounds(graph_, steps_, device.totals.rank, device.streams);
      skip_backlog(*this, device);
    }
    classify_rank(*this, own);
  });
}

bool Ledger::has_gaps_in(Role role) const {
  return std::ranges::any_of(
      devices_, [&](const DeviceLedger& each) { return each.roles.test(static_cast<size_t>(role)); });
}

std::optional<size_t> Ledger::awaited_device(const Segment& segment) const {
  if (segment.bucket != Bucket::peer_wait || !is_device_work(trace_.kind(segment.blamed)))
    return std::nullopt;
  return device_of(segment.blamed);
}

bool Ledger::in_steps(SliceId work) const {
  const std::vector<int64_t>& bounds_ns = devices_[device_of(work)].step_bounds_ns;
  return trace_.start_ns(work) >= bounds_ns.front() && trace_.start_ns(work) < bounds_ns.back();
}

Role Ledger::issuing_phase(SliceId work) const {
  const SliceId issuer = work == no_id ? no_id : graph_.issuer(work);
  return issuer == no_id ? Role::none : threads().phase_of(issuer);
}

bool is_excerpt(const Ledger& ledger, const Run& run) {
  return !ledger.devices().empty() && std::ranges::all_of(ledger.devices(), [&](const DeviceLedger& each) {
    return each.totals.steps < run.steps;
  });
}

}  // namespace scalescope::reports
