#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "reports/analysis/replay/edit.h"
#include "reports/analysis/replay/task_times.h"

namespace scalescope::reports {

/// An edited graph, scheduled. It refers to the edit.
class Replay {
 public:
  /// There is no replay if the dependencies contradict each other, or a device has no host thread to give its
  /// steps.
  static std::optional<Replay> of(const Edit& edit);

  /// Each step on one of the ledger's devices.
  std::vector<int64_t> steps_ns(size_t device) const;
  /// The mean over the steps, and over the devices that work.
  double mean_step_ns() const;
  /// The most by which a step on any device differs from the recorded one, as a share of that.
  double worst_step_change() const;
  /// How much of the critical path is delays whose reason the trace does not show, from 0 to 1.
  double unexplained_share() const;

  /// What made the last step end when it did, earliest first: device work, and what the threads were doing.
  /// The ids are those of the recorded trace.
  std::vector<SliceId> critical_path() const;
  /// The recorded trace with the replayed times, and without what was removed.
  Trace timeline() const;

 private:
  explicit Replay(const Edit& edit) : edit_(&edit), times_(edit) {}

  const ReplayGraph& graph() const { return edit_->graph(); }
  std::vector<TaskId> critical_tasks() const;
  int64_t replayed_ns(TrackId thread, int64_t time_ns) const;

  const Edit* edit_;
  TaskTimes times_;
};

/// The mean step under an edit, or nothing where a replay cannot tell.
std::optional<double> predict_step_ns(const Edit& edit);

}  // namespace scalescope::reports
