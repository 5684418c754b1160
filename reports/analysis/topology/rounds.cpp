#include "reports/analysis/topology/rounds.h"

#include <algorithm>

#include "support/resources/parallel.h"

namespace scalescope::reports {
namespace {

/// The moments at which the last device joins a collective of all, while none computes.
std::vector<int64_t> find_meetings_ns(const Ledger& ledger) {
  std::vector<int64_t> meetings_ns;
  for (const CollectiveNode& collective : ledger.graph().collectives()) {
    if (collective.last != no_id && collective.members.size() == ledger.devices().size())
      meetings_ns.push_back(ledger.trace().start_ns(collective.last));
  }
  for (const DeviceLedger& device : ledger.devices()) {
    std::erase_if(meetings_ns, [&](int64_t joined_ns) {
      const size_t segment = device.segment_at(joined_ns);
      return segment == device.segments.size() || device.segments[segment].bucket != Bucket::transfer;
    });
  }
  std::ranges::sort(meetings_ns);
  return meetings_ns;
}

}  // namespace

Rounds::Rounds(const Ledger& ledger, const Stages& stages)
    : ledger_(ledger), stages_(stages), steps_(find_common_steps(ledger)) {
  if (!stages.is_pipeline()) cuts_ns_ = find_meetings_ns(ledger);
  work_ = map_in_parallel(ledger.devices().size(), [&](size_t device) {
    std::vector<Work> rounds(count());
    for (const Segment& each : ledger.devices()[device].segments) {
      if (each.bucket != Bucket::compute && each.bucket != Bucket::transfer) continue;
      if (const size_t round = round_of(device, each); round != none)
        (each.bucket == Bucket::compute ? rounds[round].compute_ns : rounds[round].transfer_ns) +=
            each.duration_ns();
    }
    return rounds;
  });
  for (const std::vector<size_t>& peers : stages.peers) {
    std::vector<PeerCompute>& rounds = peers_.emplace_back(count(), PeerCompute{.slowest = peers.front()});
    for (const size_t device : peers) {
      for (size_t round = 0; round < rounds.size(); ++round) {
        const int64_t ns = work(device, round).compute_ns;
        rounds[round].mean_ns += static_cast<double>(ns) / static_cast<double>(peers.size());
        if (ns > work(rounds[round].slowest, round).compute_ns) rounds[round].slowest = device;
      }
    }
  }
}

size_t Rounds::round_of(size_t device, const Segment& segment) const {
  const size_t first = steps_.first[device];
  if (segment.step < first || segment.step - first >= steps_.count) return none;
  const auto passed = std::ranges::upper_bound(cuts_ns_, segment.start_ns) - cuts_ns_.begin();
  return segment.step - first + static_cast<size_t>(passed);
}

size_t Rounds::late_peer(size_t device, const Segment& wait) const {
  const size_t slowest = peers_[stages_.stage_of[device]][round_of(device, wait)].slowest;
  return stages_.is_pipeline() ? slowest : ledger_.awaited_device(wait).value_or(slowest);
}

}  // namespace scalescope::reports
