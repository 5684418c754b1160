#include "reports/analysis/replay/task_times.h"

#include <algorithm>
#include <array>
#include <utility>

#include "reports/analysis/replay/part_order.h"
#include "support/resources/parallel.h"

namespace scalescope::reports {

/// Goes through a part's tasks in order, as the edit has them.
class TaskTimes::PartWalk {
 public:
  PartWalk(const TaskTimes& times, size_t index)
      : times_(times),
        edit_(*times.edit_),
        graph_(*times.graph_),
        index_(index),
        part_(graph_.parts()[index]) {}

  /// For each task, calls `waits(from, place of that or no_id if it crosses, lag)` with all that it waits
  /// for, and then `runs(task, its place, its duration)`.
  template <class Waits, class Runs>
  void visit(const Waits& waits, const Runs& runs) const {
    const BulkVector<int64_t> durations_ns = find_durations_ns();
    const std::vector<bool> follows = following_stretches(graph_, index_);
    size_t next = 0;
    for (const TaskId task : part_.order) {
      const size_t place = graph_.place_of(task, part_);
      if (follows[place]) waits(task - 1, place - 1, 0);
      for (; next < part_.links.size() && part_.links[next].to == task; ++next) {
        const TaskLink& link = part_.links[next];
        if (!edit_.dropped(index_, next))
          waits(link.from, link.crosses ? size_t{no_id} : graph_.place_of(link.from, part_),
                edit_.lag_ns(link));
      }
      if (!times_.added_links_.empty()) {
        for (const auto& link :
             std::ranges::equal_range(times_.added_links_, task, {}, &std::pair<TaskId, TaskId>::first))
          waits(link.second, size_t{no_id}, 0);
      }
      runs(task, place, durations_ns[place]);
    }
  }

 private:
  BulkVector<int64_t> find_durations_ns() const {
    BulkVector<int64_t> durations_ns;
    durations_ns.reserve(part_.size());
    if (part_.track_tasks > 0) {
      const RankTracks rank = graph_.trace().tracks_of_rank(index_);
      for (const TrackId thread : rank.threads()) {
        size_t activity = 0;
        for (const Stretch& stretch : graph_.stretches(thread))
          durations_ns.push_back(edit_.host_ns(thread, stretch, activity));
      }
      for (const SliceId work : graph_.trace().work_of(rank)) durations_ns.push_back(edit_.work_ns(work));
    }
    durations_ns.resize(part_.size());
    return durations_ns;
  }

  const TaskTimes& times_;
  const Edit& edit_;
  const ReplayGraph& graph_;
  size_t index_;
  const GraphPart& part_;
};

/// Where a task depends on more nodes than Paths can hold, those become one new node. So it is exact.
class TaskTimes::Reduction {
 public:
  /// The longest paths to the end of a task, from each node of the skeleton that it depends on. A host that
  /// runs ahead, its device's last collective and the start of the recording make three.
  struct Paths {
    std::array<int64_t, 3> ns{};
    std::array<TaskId, 3> from{};
    uint32_t count = 0;
  };

  struct SkeletonLink {
    TaskId from = no_id;
    TaskId to = no_id;
    int64_t lag_ns = 0;
  };

  /// A part's share of the skeleton. It numbers the nodes that it adds from just after the origin.
  struct ReducedPart {
    std::vector<SkeletonLink> links;
    TaskId added_nodes = 0;
  };

  explicit Reduction(const TaskTimes& times) : times_(times) {}

  ReducedPart reduce(size_t index) && {
    BulkVector<Paths> paths(times_.graph_->parts()[index].size());
    const auto waits = [&](TaskId from, size_t place, int64_t lag_ns) {
      if (place == no_id) return extend(times_.node_of(from), lag_ns);
      for (size_t path = 0; path < paths[place].count; ++path)
        extend(paths[place].from[path], paths[place].ns[path] + lag_ns);
    };
    PartWalk(times_, index).visit(waits, [&](TaskId task, size_t place, int64_t duration_ns) {
      if (now_.count == 0) extend(times_.origin_node(), times_.graph_->recorded_start_ns(task));
      for (int64_t& ns : now_.ns) ns += duration_ns;
      if (const TaskId node = times_.node_of(task); node != no_id) gather_in(node);
      paths[place] = std::exchange(now_, {});
    });
    return std::move(reduced_);
  }

 private:
  void extend(TaskId from, int64_t ns) {
    for (size_t path = 0; path < now_.count; ++path) {
      if (now_.from[path] != from) continue;
      now_.ns[path] = std::max(now_.ns[path], ns);
      return;
    }
    if (now_.count == now_.from.size()) gather_in(times_.origin_node() + ++reduced_.added_nodes);
    now_.from[now_.count] = from;
    now_.ns[now_.count++] = ns;
  }

  void gather_in(TaskId node) {
    for (size_t path = 0; path < now_.count; ++path)
      reduced_.links.push_back({now_.from[path], node, now_.ns[path]});
    now_ = {.from = {node}, .count = 1};
  }

  const TaskTimes& times_;
  ReducedPart reduced_;
  Paths now_;  // To the task in hand.
};

TaskTimes::TaskTimes(const Edit& edit) : edit_(&edit), graph_(&edit.graph()), parts_(graph_->parts().size()) {
  if (graph_->has_crossing_links() || !edit.transfers().empty()) {
    schedule_skeleton();
  } else {
    for_each_in_parallel(parts_.size(), [&](size_t index) { parts_[index] = schedule_part(index); });
  }
}

TaskId TaskTimes::node_of(TaskId task) const {
  if (task >= graph_->first_instant())
    return static_cast<TaskId>(track_nodes_.size()) + task - graph_->first_instant();
  const auto node = std::ranges::lower_bound(track_nodes_, task);
  return node != track_nodes_.end() && *node == task ? static_cast<TaskId>(node - track_nodes_.begin())
                                                     : no_id;
}

TaskId TaskTimes::origin_node() const {
  return node_of(graph_->task_count() + static_cast<TaskId>(edit_->transfers().size()));
}

void TaskTimes::schedule_skeleton() {
  const std::span<const AddedTransfer> transfers = edit_->transfers();
  track_nodes_.assign(graph_->crossing_tasks().begin(), graph_->crossing_tasks().end());
  for (TaskId index = 0; index < transfers.size(); ++index) {
    track_nodes_.push_back(graph_->end_task(transfers[index].after));
    added_links_.emplace_back(graph_->start_task(transfers[index].before), graph_->task_count() + index);
  }
  std::ranges::sort(added_links_);
  std::ranges::sort(track_nodes_);
  track_nodes_.erase(std::ranges::unique(track_nodes_).begin(), track_nodes_.end());

  constexpr int64_t whenever_ns = INT64_MIN;
  TaskGraph nodes;
  const TaskId first_transfer = node_of(graph_->task_count());
  while (nodes.task_count() < first_transfer) nodes.add_task(0, whenever_ns);
  for (const AddedTransfer& transfer : transfers) {
    const TaskId node = nodes.add_task(transfer.duration_ns, whenever_ns);
    if (node > first_transfer) nodes.add_dependency(node - 1, node);
    nodes.add_dependency(node_of(graph_->end_task(transfer.after)), node);
  }
  const TaskId origin = nodes.add_task(0, 0);
  for (const auto& part :
       map_in_parallel(parts_.size(), [&](size_t index) { return Reduction(*this).reduce(index); })) {
    const TaskId earlier = nodes.task_count() - origin - 1;
    for (TaskId node = 0; node < part.added_nodes; ++node) nodes.add_task(0, whenever_ns);
    const auto renumbered = [&](TaskId node) { return node > origin ? node + earlier : node; };
    for (const auto& link : part.links)
      nodes.add_dependency(renumbered(link.from), renumbered(link.to), link.lag_ns);
  }
  skeleton_ = nodes.schedule();
}

Schedule TaskTimes::schedule_part(size_t index) const {
  const size_t size = graph_->parts()[index].size();
  Schedule part{BulkVector<int64_t>(size), BulkVector<int64_t>(size), BulkVector<TaskId>(size)};
  constexpr std::pair<int64_t, TaskId> nothing(INT64_MIN, no_id);
  std::pair<int64_t, TaskId> latest = nothing;
  const auto waits = [&](TaskId from, size_t place, int64_t lag_ns) {
    latest = std::max(latest, {(place == no_id ? end_ns(from) : part.end_ns[place]) + lag_ns, from});
  };
  PartWalk(*this, index).visit(waits, [&](TaskId task, size_t place, int64_t duration_ns) {
    part.start_ns[place] = latest == nothing ? graph_->recorded_start_ns(task) : latest.first;
    part.end_ns[place] = part.start_ns[place] + duration_ns;
    part.bound_by[place] = std::exchange(latest, nothing).second;
  });
  return part;
}

std::pair<const Schedule&, size_t> TaskTimes::look_up(TaskId task) const {
  const GraphPart& latest = graph_->parts()[latest_part_];
  if (task - latest.first_task >= latest.track_tasks) latest_part_ = graph_->part_of(task);
  const size_t index = latest_part_;
  std::optional<Schedule>& part = parts_[index];
  if (!part) part = schedule_part(index);
  return {*part, graph_->place_of(task, graph_->parts()[index])};
}

int64_t TaskTimes::start_ns(TaskId task) const {
  if (skeleton_ && task >= graph_->first_instant()) return skeleton_->start_ns[node_of(task)];
  const auto [part, place] = look_up(task);
  return part.start_ns[place];
}

int64_t TaskTimes::end_ns(TaskId task) const {
  if (const TaskId node = node_of(task); skeleton_ && node != no_id) return skeleton_->end_ns[node];
  const auto [part, place] = look_up(task);
  return part.end_ns[place];
}

TaskId TaskTimes::bound_by(TaskId task) const {
  if (task < graph_->task_count()) {
    const auto [part, place] = look_up(task);
    return part.bound_by[place];
  }
  const bool queued = task > graph_->task_count() && end_ns(task - 1) == start_ns(task);
  return queued ? task - 1 : graph_->end_task(edit_->transfers()[task - graph_->task_count()].after);
}

std::vector<TaskId> TaskTimes::critical_path(TaskId last) const {
  std::vector<TaskId> path;
  for (TaskId task = last; task != no_id; task = bound_by(task)) path.push_back(task);
  std::ranges::reverse(path);
  return path;
}

}  // namespace scalescope::reports
