#pragma once

// A discrete-event scheduler: when each piece of work runs, given how long it takes and what it waits
// for. What-if replay and the `sim` back end both stand on it.

#include <cstdint>
#include <utility>
#include <vector>

#include "support/error.h"
#include "support/resources/bulk.h"
#include "trace/model/records.h"

namespace scalescope {

using TaskId = uint32_t;
using ResourceId = uint32_t;

class CycleError : public RunError {
 public:
  using RunError::RunError;
};

/// When each task ran, and why no sooner. The columns are indexed by TaskId.
struct Schedule {
  BulkVector<int64_t> start_ns;
  BulkVector<int64_t> end_ns;
  /// The dependency, or the previous user of a resource, that the task waited for last; of several at the
  /// same instant, the one added last. no_id if it started at its release time without waiting.
  BulkVector<TaskId> bound_by;

  /// The chain of tasks that made `last` end when it did, earliest first.
  std::vector<TaskId> critical_path(TaskId last) const;
};

/// Tasks and what they wait for, which may be added in any order. A collective is one task that depends
/// on each of its ranks, and on which each of them depends in turn.
class TaskGraph {
 public:
  void reserve(size_t tasks, size_t dependencies);

  /// Ids count from 0. The task never starts before `release_ns`.
  TaskId add_task(int64_t duration_ns, int64_t release_ns = 0) {
    tasks_.push_back({.duration_ns = duration_ns, .release_ns = release_ns});
    return static_cast<TaskId>(tasks_.size() - 1);
  }

  /// `after` starts at least `lag_ns` after `before` has ended. A negative lag lets them overlap, which
  /// suits clocks that disagree but not tasks that lead to a resource.
  void add_dependency(TaskId before, TaskId after, int64_t lag_ns = 0) {
    const auto id = static_cast<uint32_t>(successors_.size());
    successors_.push_back({lag_ns, after, std::exchange(tasks_[before].first_successor, id)});
    ++tasks_[after].waits_for;
  }

  /// Something that serves one task at a time, such as one direction of a link: in the order in which
  /// they become ready, then by id.
  ResourceId add_resource() { return resource_count_++; }
  /// The task holds the resource while it runs. With several, it starts once all of them are free.
  void add_claim(TaskId task, ResourceId resource) {
    const auto id = static_cast<uint32_t>(claims_.size());
    claims_.push_back({resource, std::exchange(tasks_[task].first_claim, id)});
  }

  TaskId task_count() const { return static_cast<TaskId>(tasks_.size()); }

  /// Starts each task as early as it can. Linear in tasks and dependencies, plus a heap operation for each
  /// task that claims a resource. Throws CycleError, naming a task on it, if the dependencies have a cycle.
  Schedule schedule() const;

 private:
  class Scheduler;

  // Each task heads two linked lists, so that nothing has to be sorted or indexed before a run.
  struct TaskEntry {
    int64_t duration_ns = 0;
    int64_t release_ns = 0;
    uint32_t first_successor = no_id;
    uint32_t first_claim = no_id;
    uint32_t waits_for = 0;
  };
  struct Successor {
    int64_t lag_ns = 0;
    TaskId after = no_id;
    uint32_t next = no_id;
  };
  struct Claim {
    ResourceId resource = no_id;
    uint32_t next = no_id;
  };

  BulkVector<TaskEntry> tasks_;
  BulkVector<Successor> successors_;
  std::vector<Claim> claims_;
  ResourceId resource_count_ = 0;
};

}  // namespace scalescope
