#pragma once

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "reports/analysis/dependencies/dependencies.h"
#include "reports/analysis/steps/steps.h"
#include "reports/model/report.h"
#include "support/resources/bulk.h"
#include "trace/graph/graph.h"
#include "trace/model/trace.h"

namespace scalescope::reports {

enum class DeviceState : uint8_t {
  running,   // `work` runs.
  unissued,  // Idle, and the host has not issued `work` yet.
  queued,    // Idle, though `work` has been issued.
};

/// A stretch of one device, within one step, that has one explanation.
struct Segment {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  SliceId work = no_id;    // The work that runs, or that ends the gap; no_id after the last.
  SliceId blamed = no_id;  // What the device waits for: a host slice, or work on another device.
  uint32_t step = 0;
  Bucket bucket = Bucket::unknown;
  DeviceState state = DeviceState::running;
  Role role = Role::none;  // Of the host activity that a gap is blamed on.

  int64_t duration_ns() const { return end_ns - start_ns; }
  bool idle() const { return state != DeviceState::running; }
};

struct DeviceLedger {
  LedgerRow totals;
  int32_t multiprocessors = 0;
  /// The first work, if the device was busy until then with work from before the recording; otherwise no_id.
  SliceId after_backlog = no_id;
  std::vector<TrackId> streams;
  std::bitset<32> roles;                // Which Role values its segments have.
  std::vector<int64_t> step_bounds_ns;  // The start of each step on this device, then the end of the last.
  BulkVector<Segment> segments;         // In order, covering the steps exactly.

  /// The first segment that ends after `time_ns`, or the number of segments.
  size_t segment_at(int64_t time_ns) const;
  /// Its work, stream by stream.
  Trace::SliceRange work_in(const Trace& trace) const;
  /// Whether any work ran within the steps.
  bool worked() const { return totals.buckets_ns[Bucket::unused] < totals.total_ns; }
};

/// Every nanosecond of every device, from the first step's start to the last step's end.
/// It refers to the trace, which must outlive it.
class Ledger {
 public:
  /// `job_devices` is how many devices the job was given, or 0 if unknown. Those that the trace does not
  /// show are unused, unless ranks are missing. Throws InputError if the trace shows more.
  explicit Ledger(const Trace& trace, int32_t job_devices = 0);

  const Trace& trace() const { return trace_; }
  const Graph& graph() const { return graph_; }
  const Steps& steps() const { return steps_; }
  const Dependencies& dependencies() const { return dependencies_; }
  const Threads& threads() const { return dependencies_.threads(); }

  /// Sorted by rank, then device.
  std::span<const DeviceLedger> devices() const { return devices_; }
  /// How many devices the job has, those of missing ranks included.
  int32_t job_devices() const { return job_devices_; }
  /// Whether steps were marked or inferred.
  bool steps_marked() const { return steps_.marked; }

  /// Whether any gap is blamed on host activity of this role.
  bool has_gaps_in(Role role) const;
  /// The index of the device that ran this work.
  size_t device_of(SliceId work) const { return device_of_track_[trace_.track_id(work)]; }
  /// The device that a peer_wait segment waits for, where the trace tells.
  std::optional<size_t> awaited_device(const Segment& segment) const;
  /// Whether a segment is in a collective whose last rank is unknown, so that it may be waiting for that
  /// rank.
  bool is_unsplit(const Segment& segment) const {
    return segment.bucket == Bucket::transfer && graph_.collective_of(segment.work).last == no_id;
  }
  /// Whether this work starts within the steps of its device.
  bool in_steps(SliceId work) const;
  /// The input, summary or checkpoint phase that issued this work, or none.
  Role issuing_phase(SliceId work) const;

 private:
  const Trace& trace_;
  Graph graph_;
  Steps steps_;
  Dependencies dependencies_;
  std::vector<DeviceLedger> devices_;
  std::vector<size_t> device_of_track_;
  int32_t job_devices_ = 0;
};

/// Whether the ledger has only some of the run's steps, as the trace of a long recording does.
bool is_excerpt(const Ledger& ledger, const Run& run);

/// The sum of `value` over the work within the steps, per step, on the average device that works.
template <class Value>
double sum_per_step(const Ledger& ledger, const Value& value) {
  const Trace& trace = ledger.trace();
  double sum = 0;
  for (TrackId track = 0; track < trace.tracks().size(); ++track) {
    if (trace.tracks()[track].kind != TrackKind::stream) continue;
    for (const SliceId work : trace.slices_of(track)) {
      if (!ledger.in_steps(work)) continue;
      const int64_t steps = ledger.devices()[ledger.device_of(work)].totals.steps;
      sum += static_cast<double>(value(work)) / static_cast<double>(steps);
    }
  }
  const auto workers = std::ranges::count_if(ledger.devices(), &DeviceLedger::worked);
  return workers == 0 ? 0 : sum / static_cast<double>(workers);
}

}  // namespace scalescope::reports
