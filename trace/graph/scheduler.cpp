#include "trace/graph/scheduler.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <string>
#include <utility>

#include "support/resources/bulk.h"

namespace scalescope {

/// Only tasks that claim a resource have to be taken in order of time. The others are taken as soon as
/// their dependencies are known, so whenever the heap is consulted it holds every contender that could
/// come first.
class TaskGraph::Scheduler {
 public:
  explicit Scheduler(const TaskGraph& graph) : graph_(graph), last_user_(graph.resource_count_, no_id) {
    const TaskId count = graph.task_count();
    result_.start_ns.resize(count);
    result_.end_ns.resize(count);
    result_.bound_by.assign(count, no_id);
    waits_for_.resize(count);
    for (TaskId task = 0; task < count; ++task) {
      result_.start_ns[task] = graph.tasks_[task].release_ns;
      waits_for_[task] = graph.tasks_[task].waits_for;
      if (waits_for_[task] == 0) make_ready(task);
    }
  }

  Schedule finish() && {
    TaskId done = 0;
    for (; !ready_.empty() || !contenders_.empty(); ++done) complete(take_next());
    if (done < graph_.task_count())
      throw CycleError("cannot schedule: task " + std::to_string(task_on_cycle()) + " waits for itself");
    return std::move(result_);
  }

 private:
  using Contender = std::pair<int64_t, TaskId>;  // When it became ready.

  void make_ready(TaskId task) {
    if (graph_.tasks_[task].first_claim == no_id)
      ready_.push_back(task);
    else
      contenders_.emplace(result_.start_ns[task], task);
  }

  TaskId take_next() {
    if (!ready_.empty()) {
      const TaskId task = ready_.back();
      ready_.pop_back();
      return task;
    }
    const TaskId task = contenders_.top().second;
    contenders_.pop();
    for (uint32_t id = graph_.tasks_[task].first_claim; id != no_id; id = graph_.claims_[id].next) {
      const TaskId user = std::exchange(last_user_[graph_.claims_[id].resource], task);
      if (user != no_id && user != task) hold_back(task, user, result_.end_ns[user]);
    }
    return task;
  }

  void complete(TaskId task) {
    const int64_t end_ns = result_.start_ns[task] + graph_.tasks_[task].duration_ns;
    result_.end_ns[task] = end_ns;
    for (uint32_t id = graph_.tasks_[task].first_successor; id != no_id;) {
      const Successor& successor = graph_.successors_[id];
      hold_back(successor.after, task, end_ns + successor.lag_ns);
      if (--waits_for_[successor.after] == 0) make_ready(successor.after);
      id = successor.next;
    }
  }

  void hold_back(TaskId task, TaskId cause, int64_t until_ns) {
    int64_t& start_ns = result_.start_ns[task];
    TaskId& bound_by = result_.bound_by[task];
    if (until_ns < start_ns || (until_ns == start_ns && bound_by != no_id && cause < bound_by)) return;
    start_ns = until_ns;
    bound_by = cause;
  }

  /// Each task that never ran waits for another that never ran, so a long enough walk ends on a cycle.
  TaskId task_on_cycle() const {
    std::vector<TaskId> blocker(graph_.task_count(), no_id);
    TaskId stuck = no_id;
    for (TaskId task = 0; task < graph_.task_count(); ++task) {
      if (waits_for_[task] == 0) continue;
      stuck = task;
      for (uint32_t id = graph_.tasks_[task].first_successor; id != no_id; id = graph_.successors_[id].next)
        blocker[graph_.successors_[id].after] = task;
    }
    for (TaskId hop = 0; hop < graph_.task_count(); ++hop) stuck = blocker[stuck];
    return stuck;
  }

  const TaskGraph& graph_;
  Schedule result_;
  BulkVector<uint32_t> waits_for_;
  std::vector<TaskId> last_user_;
  std::vector<TaskId> ready_;
  std::priority_queue<Contender, std::vector<Contender>, std::greater<>> contenders_;
};

void TaskGraph::reserve(size_t tasks, size_t dependencies) {
  tasks_.reserve(tasks);
  successors_.reserve(dependencies);
}

Schedule TaskGraph::schedule() const {
  return Scheduler(*this).finish();
}

std::vector<TaskId> Schedule::critical_path(TaskId last) const {
  std::vector<TaskId> path;
  for (TaskId task = last; task != no_id; task = bound_by[task]) path.push_back(task);
  std::ranges::reverse(path);
  return path;
}

}  // namespace scalescope
