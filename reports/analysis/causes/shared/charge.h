#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reports/analysis/causes/shared/figures.h"
#include "reports/analysis/ledger/ledger.h"
#include "reports/analysis/scaling/facts.h"
#include "reports/analysis/topology/topology.h"
#include "reports/model/report.h"
#include "support/resources/bulk.h"
#include "support/resources/parallel.h"

namespace scalescope::reports {

/// The nanoseconds of each segment of each device that no cause has taken yet.
using Unclaimed = std::vector<BulkVector<int64_t>>;

/// Some of the devices' time, for one sentence of its evidence.
struct Portion {
  std::map<size_t, double> step_ns;  // Per step, by device.
  std::map<NameId, double> name_ns;  // Per step, by the slice that ran or is blamed.
  std::optional<TraceSpan> longest;
  SliceId longest_slice = no_id;

  void add(const Ledger& ledger, size_t device, const Segment& segment, int64_t amount_ns);
  /// What `of_device(device, portion)` adds for each device. It is called from several threads.
  static Portion of_each_device(size_t devices, const std::function<void(size_t, Portion&)>& of_device);
  explicit operator bool() const { return !step_ns.empty(); }
  /// The time per step, summed over devices.
  double sum_ns() const;
  /// The time per step, averaged over the devices that have a part in it.
  double ns() const;
  /// That average as a figure, whose name ends in `_ns`.
  Figure figure(std::string name) const { return {std::move(name), ns()}; }
  /// The names that hold time, the costliest first, each with its part of ns().
  std::vector<std::pair<double, NameId>> ranked_names() const;
  /// The costliest names: "'a'", or "'a' and 'b'" where the second matters too.
  std::string top_names(const Trace& trace) const;
};

/// The time that one cause takes from the ledger. What it takes, no later cause can.
class Charge {
 public:
  static constexpr int64_t everything = std::numeric_limits<int64_t>::max();

  Charge(const Ledger& ledger, const Topology& topology, const RunFacts& facts, Unclaimed& unclaimed)
      : ledger_(ledger),
        topology_(topology),
        facts_(facts),
        unclaimed_(unclaimed),
        taken_(unclaimed.size()),
        taken_ns_(unclaimed.size()),
        maybe_waiting_ns_(unclaimed.size()) {}

  const Ledger& ledger() const { return ledger_; }
  const Trace& trace() const { return ledger_.trace(); }
  const Topology& topology() const { return topology_; }
  const Stages& stages() const { return topology_.stages; }
  const RunFacts& facts() const { return facts_; }
  const Unclaimed& unclaimed() const { return unclaimed_; }
  int64_t unclaimed_ns(size_t device, size_t segment) const { return unclaimed_[device][segment]; }
  std::string device_name(size_t device) const;

  /// Takes what is left of a segment, up to a limit, into `portion`. Returns how much that was.
  int64_t take(size_t device, size_t segment, int64_t limit_ns, Portion& portion);

  /// Takes the segments of one device that fit. Under a limit it takes the same part of each, so that no step
  /// stands out for coming first. Returns how much it took.
  template <class Fits>
  int64_t take_from(size_t device, const Fits& fits, int64_t limit_ns, Portion& portion) {
    const std::span<const Segment> segments = ledger_.devices()[device].segments;
    BulkVector<size_t> fitting;
    for (size_t index = 0; index < segments.size() && limit_ns > 0; ++index) {
      if (fits(segments[index]) && unclaimed_[device][index] > 0) fitting.push_back(index);
    }
    return take_alike(device, fitting, limit_ns, portion);
  }

  /// Takes every segment that fits, which is asked from several threads.
  template <class Fits>
  Portion take_all(const Fits& fits) {
    return Portion::of_each_device(unclaimed_.size(), [&](size_t device, Portion& portion) {
      if (take_from(device, fits, everything, portion) > 0) settle(taken_[device]);
    });
  }
  /// Takes the gaps that are blamed on host activity of this role.
  Portion take_gaps_in(Role role);

  /// Follows each wait to the device that it waits for, and takes as much of it as that device lately
  /// lost to this cause beyond the waiter. Says so in the finding.
  void take_waits_behind(Finding& finding);

  /// A finding with no evidence yet. Its culprits are the devices that have lost the most so far.
  Finding open_finding() const;
  /// The same for a phase of the program. A device that only waits in it, as at a barrier, is no culprit.
  Finding open_phase_finding() const;
  bool empty() const;
  /// What has been taken, per step on the average recorded device.
  double mean_ns_per_step() const;
  /// The part of that mean which lies in collectives where transferring cannot be told from waiting.
  double maybe_waiting_ns() const;

  struct Taken {
    size_t segment = 0;
    int64_t ns = 0;
  };
  std::span<const Taken> taken(size_t device) const { return taken_[device]; }

 private:
  struct Wait;

  std::vector<Wait> list_waits() const;
  void measure_direct_losses(std::span<Wait> waits);
  double ns_per_step(size_t device) const;
  int64_t take_alike(size_t device, std::span<const size_t> segments, int64_t limit_ns, Portion& portion);

  const Ledger& ledger_;
  const Topology& topology_;
  const RunFacts& facts_;
  Unclaimed& unclaimed_;
  std::vector<BulkVector<Taken>> taken_;   // By device.
  std::vector<int64_t> taken_ns_;          // By device.
  std::vector<int64_t> maybe_waiting_ns_;  // By device.
};

/// Adds up `amount_ns(segment)` over all segments, whoever has taken them. It is called from several threads.
template <class Amount>
Portion measure_segments(const Ledger& ledger, const Amount& amount_ns) {
  return Portion::of_each_device(ledger.devices().size(), [&](size_t device, Portion& portion) {
    for (const Segment& segment : ledger.devices()[device].segments) {
      if (const int64_t ns = amount_ns(segment); ns > 0) portion.add(ledger, device, segment, ns);
    }
  });
}

template <class Fits>
bool any_segment(const Ledger& ledger, const Fits& fits) {
  return std::ranges::any_of(ledger.devices(), [&](const DeviceLedger& device) {
    return std::ranges::any_of(device.segments, fits);
  });
}

/// Whether the ledger's `transfer` holds waiting too, because some ranks of a collective were not found.
bool transfer_includes_waiting(const Ledger& ledger);

/// Whether the device waits for the host in a phase, or runs or awaits work that was issued there.
bool in_phase(const Ledger& ledger, const Segment& segment, Role phase);

/// For each host slice, whether it has this role or lies inside one that has. What lies around whole steps
/// says nothing about their parts.
std::vector<bool> slices_within(const Trace& trace, Role role);

/// The host slice that an idle device waits for, or that issued its work; no_id if there is none.
SliceId host_slice_of(const Ledger& ledger, const Segment& segment);

/// Whether an idle device only waits for the host to get through its launches.
bool waits_for_launch(const Ledger& ledger, const Segment& gap);
/// Whether a thread is launching. Brief operators that launch nothing, such as views, are part of that.
bool is_launching(const Trace& trace, Bucket bucket, Role role, SliceId host_slice);

/// The copies from a device to the host, per step and device.
double reads_per_step(const Ledger& ledger);
/// A step that reads more than its loss and a few metrics needs the values to go on.
inline constexpr double max_metric_reads = 4;

/// Where a slice is in the trace.
TraceSpan place_of(const Trace& trace, SliceId slice);

/// Whether this work is a copy to or from the host.
bool crosses_to_host(const Trace& trace, SliceId work);
/// Whether such a copy is all that runs.
bool is_host_copy(const Trace& trace, const Segment& segment);

/// Adds a sentence about a portion, unless that is empty.
template <class... Parts>
void cite(Finding& finding, const Portion& portion, fmt::format_string<const Parts&...> format,
          const Parts&... parts) {
  if (portion) cite(finding, portion.longest, format, parts...);
}

/// For a cause that is simply time in which the host keeps its device idle: the finding, with the waits
/// that follow from it taken too.
Finding stall_finding(const Portion& idle, Charge& charge);

}  // namespace scalescope::reports
