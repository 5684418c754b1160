#pragma once

// Schedules an edited graph a rank at a time. Each rank is first reduced to its longest paths between the few
// tasks at which it meets the others. That skeleton is scheduled as a whole, and a rank's other tasks follow
// from it when they are asked for.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "reports/analysis/replay/edit.h"
#include "trace/graph/scheduler.h"

namespace scalescope::reports {

/// When each task runs: as early as it can, or when it did if it waits for nothing. An edit's added transfers
/// are the tasks after the graph's. It refers to the edit, and is for one thread.
class TaskTimes {
 public:
  /// Throws CycleError if the dependencies contradict each other.
  explicit TaskTimes(const Edit& edit);

  int64_t start_ns(TaskId task) const;
  int64_t end_ns(TaskId task) const;
  /// The chain of tasks that made `last` end when it did, earliest first. Of several that a task waited for
  /// until the same instant, it takes the one with the highest id.
  std::vector<TaskId> critical_path(TaskId last) const;

 private:
  class PartWalk;
  class Reduction;

  /// The task's node in the skeleton, or no_id.
  TaskId node_of(TaskId task) const;
  TaskId origin_node() const;
  void schedule_skeleton();
  Schedule schedule_part(size_t index) const;
  /// The schedule of a task's part, and the task's place in it.
  std::pair<const Schedule&, size_t> look_up(TaskId task) const;
  TaskId bound_by(TaskId task) const;

  const Edit* edit_;
  const ReplayGraph* graph_;
  std::vector<TaskId>
      track_nodes_;  // The skeleton's first nodes. The instants and the added transfers follow.
  std::vector<std::pair<TaskId, TaskId>>
      added_links_;                   // Each task that needs an added transfer, with that; sorted.
  std::optional<Schedule> skeleton_;  // There is none where no link crosses.
  mutable size_t latest_part_ = 0;    // A path stays in one for long.
  mutable std::vector<std::optional<Schedule>> parts_;  // Their bound_by holds tasks, not places.
};

}  // namespace scalescope::reports
