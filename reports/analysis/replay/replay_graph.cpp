#include "reports/analysis/replay/replay_graph.h"

#include <algorithm>
#include <array>
#include <map>

#include "reports/analysis/replay/part_order.h"
#include "support/resources/bulk.h"
#include "support/resources/parallel.h"
#include "support/sorting.h"
#include "support/statistics.h"

namespace scalescope::reports {

class ReplayGraph::Builder {
 public:
  explicit Builder(ReplayGraph& graph)
      : graph_(graph),
        ledger_(graph.ledger_),
        trace_(graph.trace()),
        table_(with_slack_dependencies(ledger_.graph(), ledger_.dependencies().table())),
        waits_(trace_.slice_count()) {}

  /// What ties the ranks together is small, and comes first. The bulk is then made a rank at a time.
  void build() {
    cut_at_waits();
    for_each_in_parallel(trace_.ranks().size(),
                         [&](size_t rank) { cut_threads(trace_.tracks_of_rank(rank)); });
    number_tasks();
    join_collectives();
    add_backlogs();
    link_threads();
    link_steps();
    const auto parts = map_in_parallel(graph_.parts_.size(), [&](size_t part) { return finish_part(part); });
    note_usual_latencies(parts);
    note_crossings(parts);
  }

 private:
  struct PartSummary {
    std::array<BulkVector<int32_t>, latency_classes> latencies_ns;
    std::vector<TaskId> crossing_tasks;
    bool has_crossing_links = false;
  };

  size_t part_of_track(TrackId track) const { return trace_.rank_index(trace_.tracks()[track].rank); }
  bool is_stream(TrackId track) const { return trace_.tracks()[track].kind == TrackKind::stream; }

  /// When the device got the work: as its call returned, unless it was running by then.
  Moment issue_of(SliceId work) const {
    const SliceId call = trace_.launch(work);
    const int64_t time_ns = std::clamp(trace_.start_ns(work), trace_.start_ns(call), trace_.end_ns(call));
    const bool then_blocked = waits_[call] && time_ns < trace_.end_ns(call);
    return {trace_.track_id(call), then_blocked ? trace_.start_ns(call) : time_ns};
  }

  /// With no marks the recording's end may be a device's, which the thread did not work towards.
  std::vector<int64_t> host_bounds(const HostSteps& host) const {
    std::vector<int64_t> bounds_ns = host.bounds_ns;
    const std::span<const Activity> activities = ledger_.threads().activities(host.thread);
    if (!ledger_.steps_marked() && !activities.empty()) bounds_ns.back() = activities.back().end_ns;
    return bounds_ns;
  }

  void cut(TrackId track, int64_t time_ns) {
    if (!is_stream(track)) graph_.stretches_[track].push_back({time_ns, time_ns});
  }

  void cut_at_waits() {
    for (const Dependency& row : table_.rows()) {
      const WaitTimes times = table_.times_of(row);
      cut(times.from.track, times.from.time_ns);
      cut(times.to.track, times.since_ns);
      cut(times.to.track, times.to.time_ns);
      if (row.to != no_id) waits_[row.to] = true;
    }
  }

  void cut_threads(const RankTracks& rank) {
    for (const SliceId work : trace_.work_of(rank)) {
      if (trace_.launch(work) == no_id) continue;
      const Moment issue = issue_of(work);
      cut(issue.track, issue.time_ns);
    }
    if (const HostSteps& host = graph_.host_steps(rank.rank); host.thread != no_id) {
      for (const int64_t bound_ns : host_bounds(host)) cut(host.thread, bound_ns);
    }
    for (const TrackId track : rank.threads()) {
      BulkVector<Stretch>& thread = graph_.stretches_[track];
      // Nothing starts a background thread but the recording.
      if (trace_.tracks()[track].kind == TrackKind::background_thread && !thread.empty())
        cut(track, trace_.start_ns(trace_.slices_of(track).front()));
      sort_by_merging_runs(std::span(thread),
                           [](const Stretch& a, const Stretch& b) { return a.end_ns < b.end_ns; });
      thread.erase(std::ranges::unique(thread, {}, &Stretch::end_ns).begin(), thread.end());
      for (size_t index = 1; index < thread.size(); ++index)
        thread[index].start_ns = thread[index - 1].end_ns;
      settle(thread);
    }
  }

  void number_tasks() {
    TaskId count = 0;
    for (TrackId track = 0; track < trace_.tracks().size(); ++track) {
      graph_.first_task_.push_back(count);
      count += static_cast<TaskId>(is_stream(track) ? trace_.slices_of(track).size()
                                                    : graph_.stretches_[track].size());
    }
    graph_.first_task_.push_back(count);
    for (size_t index = 0; index < trace_.ranks().size(); ++index) {
      const RankTracks rank = trace_.tracks_of_rank(index);
      const TaskId first = graph_.first_task(rank.first);
      graph_.parts_.push_back({.first_task = first, .track_tasks = graph_.first_task(rank.end) - first});
    }
    graph_.parts_.push_back({.first_task = count});
  }

  TaskId add_instant(size_t part, int64_t recorded_ns = 0, int64_t meeting_ns = 0) {
    const TaskId task = graph_.task_count();
    graph_.instants_.push_back({recorded_ns, meeting_ns, static_cast<uint32_t>(part),
                                static_cast<uint32_t>(graph_.parts_[part].size())});
    graph_.parts_[part].instants.push_back(task);
    return task;
  }

  void add_link(const TaskLink& link) { graph_.parts_[graph_.part_of(link.to)].links.push_back(link); }

  /// The task that ends at this moment: on a stream, that of `work`.
  TaskId task_at(const Moment& moment, SliceId work = no_id) const {
    if (is_stream(moment.track)) return graph_.end_task(work);
    const std::span<const Stretch> thread = graph_.stretches(moment.track);
    const auto stretch = std::ranges::lower_bound(thread, moment.time_ns, {}, &Stretch::end_ns);
    return graph_.first_task(moment.track) + static_cast<TaskId>(stretch - thread.begin());
  }

  /// With ranks missing, those that were found still wait for each other if they were inside together.
  void join_collectives() {
    struct Meeting {
      int64_t last_start_ns = INT64_MIN;
      int64_t first_end_ns = INT64_MAX;
      TaskId task = no_id;
    };
    const std::span<const CollectiveNode> collectives = ledger_.graph().collectives();
    std::vector<Meeting> meetings(collectives.size());
    const std::span<const SliceId> members = ledger_.graph().members();
    const auto index_of = [&](SliceId member) {
      return &ledger_.graph().collective_of(member) - collectives.data();
    };
    for (const SliceId member : members) {
      Meeting& meeting = meetings[index_of(member)];
      meeting.last_start_ns = std::max(meeting.last_start_ns, trace_.start_ns(member));
      meeting.first_end_ns = std::min(meeting.first_end_ns, trace_.end_ns(member));
    }
    for (size_t index = 0; index < meetings.size(); ++index) {
      Meeting& meeting = meetings[index];
      if (collectives[index].members.size() > 1 &&
          (collectives[index].last != no_id || meeting.last_start_ns <= meeting.first_end_ns))
        meeting.task = add_instant(trace_.ranks().size());
    }
    for (const SliceId member : members) {
      const Meeting& meeting = meetings[index_of(member)];
      if (meeting.task == no_id) continue;
      const TrackId stream = trace_.track_id(member);
      const TaskId arrival =
          add_instant(part_of_track(stream), trace_.start_ns(member), meeting.last_start_ns);
      graph_.arrivals_[stream].emplace_back(member, arrival);
      // Clocks that disagree can end a member before the last one starts.
      const int64_t skew_ns = std::min<int64_t>(trace_.end_ns(member) - meeting.last_start_ns, 0);
      add_link({arrival, meeting.task, 0, member, DependencyKind::collective});
      add_link({meeting.task, graph_.end_task(member), skew_ns, member, DependencyKind::collective});
      // An edit may drop the meeting of a send and a receive. Each still follows its own arrival.
      if (collectives[index_of(member)].members.size() == 2)
        add_link({.from = arrival, .to = graph_.end_task(member)});
    }
    for (auto& arrivals : graph_.arrivals_) std::ranges::sort(arrivals);
  }

  PartSummary finish_part(size_t index) {
    GraphPart& part = graph_.parts_[index];
    PartSummary summary;
    if (index < trace_.ranks().size()) {
      const RankTracks rank = trace_.tracks_of_rank(index);
      part.links.reserve(part.links.size() + 2 * size_t{trace_.work_of(rank).size()} + part.size() / 8);
      link_work(rank, part.links, summary);
      link_closing_work(rank, part.links);
    }
    put_in_order(graph_, index, part);
    for (const TaskLink& link : part.links) {
      summary.has_crossing_links |= link.crosses;
      if (link.crosses && link.from < graph_.first_instant()) summary.crossing_tasks.push_back(link.from);
    }
    settle(part.order, part.links);
    return summary;
  }

  void link_work(const RankTracks& rank, BulkVector<TaskLink>& links, PartSummary& summary) const {
    for (const SliceId work : trace_.work_of(rank)) {
      const size_t first = links.size();
      link_with_slack(work, links);
      const std::span<TaskLink> own = std::span(links).subspan(first);
      if (own.empty()) continue;
      TaskLink& binding = *std::ranges::min_element(own, {}, &TaskLink::lag_ns);
      for (TaskLink& link : own) link.has_slack = &link != &binding;
      summary.latencies_ns[latency_class(binding)].push_back(
          static_cast<int32_t>(std::clamp<int64_t>(binding.lag_ns, 0, max_pause_ns)));
    }
  }

  void note_usual_latencies(std::span<const PartSummary> parts) {
    for (size_t kind = 0; kind < latency_classes; ++kind) {
      size_t count = 0;
      for (const PartSummary& part : parts) count += part.latencies_ns[kind].size();
      BulkVector<int32_t> seen_ns;
      seen_ns.reserve(count);
      for (const PartSummary& part : parts)
        seen_ns.insert(seen_ns.end(), part.latencies_ns[kind].begin(), part.latencies_ns[kind].end());
      graph_.usual_latency_ns_[kind] = seen_ns.empty() ? 0 : upper_median(seen_ns);
    }
  }

  void note_crossings(std::span<const PartSummary> parts) {
    std::vector<TaskId>& tasks = graph_.crossing_tasks_;
    for (const PartSummary& part : parts) {
      graph_.has_crossing_links_ |= part.has_crossing_links;
      tasks.insert(tasks.end(), part.crossing_tasks.begin(), part.crossing_tasks.end());
    }
    std::ranges::sort(tasks);
    tasks.erase(std::ranges::unique(tasks).begin(), tasks.end());
  }

  /// A send and a receive that overlap on one stream were issued as a batch: neither waits for the other's
  /// end.
  bool is_batched(SliceId previous, SliceId work) const {
    return trace_.kind(work) == SliceKind::collective && trace_.start_ns(work) < trace_.end_ns(previous) &&
           graph_.start_task(previous) != graph_.end_task(previous) &&
           is_point_to_point(trace_.operation(work));
  }

  /// Each lag is all the time from the cause to the work's start. Contention makes no link, since the kernel
  /// starts while the collective runs: it only says what the lag shrinks with.
  void link_with_slack(SliceId work, BulkVector<TaskLink>& links) const {
    const TaskId start = graph_.start_task(work);
    const auto link = [&](const Dependency& row, const Moment& from) {
      links.push_back(
          {task_at(from, row.from), start, trace_.start_ns(work) - from.time_ns, work, row.kind, true});
    };
    const SliceId previous = ledger_.graph().previous(work);
    if (previous != no_id && is_batched(previous, work)) {
      links.push_back({graph_.start_task(previous), start, trace_.start_ns(work) - trace_.start_ns(previous),
                       work, DependencyKind::stream, true});
    } else if (previous != no_id) {
      link({previous, work, DependencyKind::stream}, {trace_.track_id(work), trace_.end_ns(previous)});
    }
    if (const SliceId call = trace_.launch(work); call != no_id)
      link({call, work, DependencyKind::launch}, issue_of(work));
    if (!waits_[work]) return;
    for (const Dependency& row : table_.of(work)) {
      if (row.kind == DependencyKind::backlog) {
        links.push_back({backlog_ends_.at(work), start, 0, work, row.kind, true});
      } else if (row.kind != DependencyKind::contention) {
        link(row, table_.times_of(row).from);
      }
    }
  }

  void add_backlogs() {
    for (const Dependency& row : table_.rows()) {
      if (row.kind == DependencyKind::backlog)
        backlog_ends_[row.to] = add_instant(part_of_track(trace_.track_id(row.to)), trace_.start_ns(row.to));
    }
  }

  /// What is left of a wait after the last thing that it waited for is the thread's own work.
  void link_threads() {
    for (const Dependency& row : table_.rows()) {
      const auto [from, to, since_ns, lag_ns] = table_.times_of(row);
      if (is_stream(to.track)) continue;
      const TaskId task = task_at(to);
      const TaskId index = task - graph_.first_task(to.track);
      Stretch& stretch = graph_.stretches_[to.track][index];
      const int64_t released_ns = std::min(from.time_ns + lag_ns, to.time_ns);
      stretch.start_ns = index == 0 ? released_ns : std::max(stretch.start_ns, released_ns);
      add_link({task_at(from, row.from), task, released_ns - from.time_ns, row.to, row.kind});
    }
  }

  void link_steps() {
    const auto link = [&](TaskId from, TaskId bound) {
      add_link({.from = from, .to = bound, .kind = DependencyKind::step});
    };
    for (const DeviceLedger& device : ledger_.devices()) {
      std::vector<TaskId>& bounds = graph_.step_bounds_.emplace_back();
      const HostSteps& host = graph_.host_steps(device.totals.rank);
      if (host.thread == no_id) continue;
      const size_t part = part_of_track(host.thread);
      for (const int64_t bound_ns : host_bounds(host)) {
        bounds.push_back(add_instant(part));
        link(task_at({host.thread, bound_ns}), bounds.back());
        if (bounds.size() > 1) link(bounds.back() - 1, bounds.back());
      }
      if (device.after_backlog != no_id)
        link(add_instant(part, device.step_bounds_ns.front()), bounds.front());
    }
  }

  void link_closing_work(const RankTracks& rank, BulkVector<TaskLink>& links) const {
    for (const TrackId stream : rank.streams()) {
      for (const auto& [work, bound] : closing_work(ledger_.graph(), ledger_.steps(), stream)) {
        const std::span<const TaskId> bounds = graph_.step_bounds(ledger_.device_of(work));
        if (!bounds.empty())
          links.push_back({.from = graph_.end_task(work), .to = bounds[bound], .kind = DependencyKind::step});
      }
    }
  }

  ReplayGraph& graph_;
  const Ledger& ledger_;
  const Trace& trace_;
  DependencyTable table_;
  std::vector<bool> waits_;                 // For each slice, whether it waits for anything in the table.
  std::map<SliceId, TaskId> backlog_ends_;  // By the work that waits.
};

ReplayGraph::ReplayGraph(const Ledger& ledger)
    : ledger_(ledger), stretches_(ledger.trace().tracks().size()), arrivals_(stretches_.size()) {
  Builder(*this).build();
}

TrackId ReplayGraph::track_of(TaskId task) const {
  if (task >= first_task_.back()) return no_id;
  return static_cast<TrackId>(std::ranges::upper_bound(first_task_, task) - first_task_.begin() - 1);
}

SliceId ReplayGraph::work_of(TaskId task) const {
  const TrackId track = track_of(task);
  if (track == no_id || trace().tracks()[track].kind != TrackKind::stream) return no_id;
  return trace().slices_of(track)[task - first_task_[track]];
}

TaskId ReplayGraph::end_task(SliceId work) const {
  const TrackId stream = trace().track_id(work);
  return first_task_[stream] + (work - trace().slices_of(stream).front());
}

TaskId ReplayGraph::start_task(SliceId work) const {
  if (trace().kind(work) != SliceKind::collective) return end_task(work);
  const auto& arrivals = arrivals_[trace().track_id(work)];
  const auto arrival = std::ranges::lower_bound(arrivals, std::pair(work, TaskId{0}));
  return arrival != arrivals.end() && arrival->first == work ? arrival->second : end_task(work);
}

size_t ReplayGraph::part_of(TaskId task) const {
  if (task >= first_instant()) return instants_[task - first_instant()].part;
  return static_cast<size_t>(std::ranges::upper_bound(parts_, task, {}, &GraphPart::first_task) -
                             parts_.begin() - 1);
}

int64_t ReplayGraph::recorded_start_ns(TaskId task) const {
  if (task >= first_instant()) return instants_[task - first_instant()].recorded_ns;
  if (const SliceId work = work_of(task); work != no_id) return trace().start_ns(work);
  return stretches_[track_of(task)][task - first_task_[track_of(task)]].start_ns;
}

SliceId ReplayGraph::held_back_by(SliceId work) const {
  const std::span<const Dependency> rows = ledger_.dependencies().table().of(work);
  const auto row = std::ranges::find(rows, DependencyKind::contention, &Dependency::kind);
  return row == rows.end() ? no_id : row->from;
}

int64_t ReplayGraph::running_since_ns(SliceId work) const {
  const TaskId start = start_task(work);
  if (start < first_task_.back()) return trace().start_ns(work);
  return std::min(instants_[start - first_instant()].meeting_ns, trace().end_ns(work));
}

}  // namespace scalescope::reports
