#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "reports/analysis/ledger/ledger.h"
#include "support/resources/bulk.h"
#include "trace/graph/scheduler.h"

namespace scalescope::reports {

/// A dependency between two tasks.
struct TaskLink {
  TaskId from = no_id;
  TaskId to = no_id;
  int64_t lag_ns = 0;
  SliceId waiter = no_id;  // The work or the call that waits, if there is one.
  DependencyKind kind = DependencyKind::stream;
  bool starts_work = false;  // The waiter is device work, and the lag is the latency before it.
  bool has_slack = false;    // Another link bound that work, so the lag is no more than a bound.
  bool crosses = false;      // It does not come from earlier in the order of its own part.

  /// Whether the waiter is a call or a range on a thread.
  bool holds_thread() const { return waiter != no_id && !starts_work && kind != DependencyKind::collective; }
};

/// The tasks of one rank, or the meetings of all. A replay goes through a part at a time.
struct GraphPart {
  TaskId first_task =
      0;  // Of its tracks. A task's place in the part counts from here, and on to the instants.
  TaskId track_tasks = 0;
  std::vector<TaskId> instants;
  BulkVector<TaskId>
      order;  // All its tasks, each after those of the part that it waits for, barring a cycle.
  BulkVector<TaskLink> links;  // Those into its tasks, in the same order.

  size_t size() const { return track_tasks + instants.size(); }
};

/// A trace as tasks that hold no waiting, and the links from which all waiting follows. The tasks are the
/// threads' stretches and the streams' work, track by track, and then instants: a rank's arrival at a
/// collective, the meeting of all its ranks, and the bounds of the steps. It refers to the ledger.
class ReplayGraph {
 public:
  explicit ReplayGraph(const Ledger& ledger);

  const Ledger& ledger() const { return ledger_; }
  const Trace& trace() const { return ledger_.trace(); }
  const HostSteps& host_steps(int32_t rank) const { return ledger_.steps().ranks.at(rank); }
  TaskId task_count() const { return first_instant() + static_cast<TaskId>(instants_.size()); }
  TaskId first_instant() const { return first_task_.back(); }
  /// One for each rank of the trace, and then the meetings. A stretch also follows the one before it, with no
  /// link.
  std::span<const GraphPart> parts() const { return parts_; }
  size_t part_of(TaskId task) const;
  /// Where a task of this part is in it.
  size_t place_of(TaskId task, const GraphPart& part) const {
    return task < first_instant() ? task - part.first_task : instants_[task - first_instant()].place;
  }
  bool has_crossing_links() const { return has_crossing_links_; }
  /// The tasks, other than instants, from which a link crosses; sorted.
  std::span<const TaskId> crossing_tasks() const { return crossing_tasks_; }
  /// Only the link that bound some work shows its latency. The others get the usual one of their kind.
  int64_t lag_ns(const TaskLink& link) const {
    return link.has_slack ? std::min(link.lag_ns, usual_latency_ns_[latency_class(link)]) : link.lag_ns;
  }

  /// A thread's own work, in order, each up to a moment that something depends on. Between them it was
  /// waiting. Empty for a thread that nothing depends on.
  std::span<const Stretch> stretches(TrackId thread) const { return stretches_[thread]; }
  TaskId first_task(TrackId track) const { return first_task_[track]; }
  /// The track of a stretch or of device work; no_id for an instant.
  TrackId track_of(TaskId task) const;
  /// The device work whose end task this is, or no_id.
  SliceId work_of(TaskId task) const;

  /// The task that ends with this work, and the one that starts with it. They differ for a collective whose
  /// ranks were found: the first is then only its transfer, which began at running_since_ns().
  TaskId end_task(SliceId work) const;
  TaskId start_task(SliceId work) const;
  int64_t running_since_ns(SliceId work) const;
  int64_t recorded_start_ns(TaskId task) const;

  /// For a kernel that started late for no other reason: the collective that had its device meanwhile, or
  /// no_id.
  SliceId held_back_by(SliceId work) const;

  /// The start of each step on a device of the ledger, then the end of the last.
  std::span<const TaskId> step_bounds(size_t device) const { return step_bounds_[device]; }

 private:
  class Builder;

  struct Instant {
    int64_t recorded_ns = 0;  // Only for an arrival, or the end of a backlog.
    int64_t meeting_ns = 0;   // For an arrival, the last of any rank.
    uint32_t part = 0;
    uint32_t place = 0;
  };
  static constexpr size_t latency_classes = 3;

  static size_t latency_class(const TaskLink& link) {
    return link.kind == DependencyKind::launch ? 0 : link.kind == DependencyKind::stream ? 1 : 2;
  }

  const Ledger& ledger_;
  std::vector<BulkVector<Stretch>> stretches_;  // By track.
  std::vector<TaskId> first_task_;              // By track, then that of the first instant.
  std::vector<std::vector<std::pair<SliceId, TaskId>>> arrivals_;  // By track, for its collectives in order.
  BulkVector<Instant> instants_;
  std::vector<std::vector<TaskId>> step_bounds_;
  std::vector<GraphPart> parts_;
  std::vector<TaskId> crossing_tasks_;
  bool has_crossing_links_ = false;
  std::array<int64_t, latency_classes> usual_latency_ns_{};
};

}  // namespace scalescope::reports
