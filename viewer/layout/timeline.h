#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reports/analysis/ledger/ledger.h"
#include "reports/present/charts/lateness.h"
#include "trace/graph/collectives.h"
#include "trace/model/trace.h"
#include "viewer/layout/lane.h"
#include "viewer/layout/ribbon.h"
#include "viewer/layout/series.h"

namespace scalescope::viewer {

struct DeviceLine {
  std::string label;  // "GPU 3".
  reports::LedgerRow totals;
  Ribbon ribbon;
  std::vector<TrackId> streams;
  std::vector<int64_t> step_bounds_ns;

  TimeRange step(size_t index) const { return {step_bounds_ns[index], step_bounds_ns[index + 1]}; }
};

/// A step of the run, or of one device as that device counts them.
struct StepPlace {
  size_t step = 0;
  std::optional<size_t> device;
};

/// From the moment in one slice to the moment in another that followed from it. It never points back in time.
struct Arrow {
  SliceId from = no_id;
  SliceId to = no_id;
  int64_t from_ns = 0;
  int64_t to_ns = 0;
  bool inferred = false;  // From timing, and not recorded.
};

/// From the start of a send to the end of its receive, given in either order. Where the trace does not tell
/// which is which, it starts at the one that arrived last.
Arrow transfer_arrow(const Trace& trace, SliceId one, SliceId other);

/// A trace with the indexes that make drawing it cost pixels, not events. It never changes.
class Timeline {
 public:
  /// The ledger is of this trace, and is not needed afterwards.
  Timeline(std::shared_ptr<const Trace> trace, const reports::Ledger& ledger);

  const Trace& trace() const { return *trace_; }
  TimeRange extent() const { return extent_; }
  TimeRange time_of(SliceId slice) const { return {trace_->start_ns(slice), trace_->end_ns(slice)}; }
  /// The name, safe to draw.
  const std::string& name(NameId id) const { return names_[id]; }
  const std::string& name_of(SliceId slice) const { return names_[trace_->name_id(slice)]; }

  /// The devices, in the order of the report's ledger.
  std::span<const DeviceLine> devices() const { return devices_; }
  std::optional<size_t> find_device(int32_t rank, int32_t index) const;
  size_t lane_count(TrackId track) const { return tracks_[track].lane_count; }
  /// They are laid out when first asked for, since few of a thousand ranks are ever looked at.
  std::span<const Lane> lanes(TrackId track) const;
  /// Which lane of its track holds the slice; none if it nests too deep.
  std::optional<size_t> lane_of(SliceId slice) const;
  std::span<const CounterSeries> counters() const { return counters_; }
  const reports::DependencyTable& dependencies() const { return dependencies_; }
  /// The same collective on all devices, this one included. Empty for other slices.
  std::span<const SliceId> collective_of(SliceId slice) const;
  /// An arrow for each send whose receive is known, sorted by its start.
  std::span<const Arrow> transfers() const { return transfers_; }

  /// It also has the order of the devices, by stage and process group.
  const reports::LatenessMap& lateness() const { return lateness_; }
  bool is_pipeline() const { return lateness_.is_pipeline(); }

  /// A step runs from when the first device begins it until the first device begins the next.
  std::span<const TimeRange> steps() const { return steps_; }
  /// The step of median length; 0 if there is none.
  size_t typical_step() const { return typical_step_; }
  /// The step at this time, or the nearest. There must be one.
  size_t step_at(int64_t time_ns) const;

 private:
  struct TrackLanes {
    size_t lane_count = 0;
    std::once_flag laid_out;
    std::vector<Lane> lanes;
  };

  void index_tracks();
  void index_counters();
  void index_collectives();
  void index_steps(const reports::Ledger& ledger);

  std::shared_ptr<const Trace> trace_;
  TimeRange extent_{INT64_MAX, INT64_MIN};
  std::vector<std::string> names_;
  std::vector<DeviceLine> devices_;
  mutable std::vector<TrackLanes> tracks_;
  std::vector<CounterSeries> counters_;
  reports::DependencyTable dependencies_;
  std::vector<CollectiveNode> collectives_;
  std::vector<std::pair<SliceId, uint32_t>> collective_index_;  // Sorted by member.
  std::vector<Arrow> transfers_;
  reports::LatenessMap lateness_;
  std::vector<TimeRange> steps_;
  size_t typical_step_ = 0;
};

}  // namespace scalescope::viewer
