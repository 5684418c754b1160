// A replay in the trace's own terms: slices, and their new times.

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "reports/analysis/replay/replay.h"
#include "trace/builder/builder.h"

namespace scalescope::reports {
namespace {

/// A builder with everything but the slices and edges. Counters are left out: they belong to the old times.
TraceBuilder empty_like(const Trace& trace, std::vector<NameId>& names, std::vector<TrackId>& tracks) {
  TraceBuilder builder;
  builder.info() = trace.info();
  for (const Rank& rank : trace.ranks()) builder.add_rank({.rank = rank.rank, .origin = rank.origin});
  for (const Device& device : trace.devices()) builder.add_device(device);
  for (const std::string& name : trace.names()) names.push_back(builder.intern(name));
  for (const Track& track : trace.tracks()) tracks.push_back(builder.add_track(track));
  return builder;
}

/// Slices in the order in which a path meets them, and how much of each lies on it.
class PathSlices {
 public:
  explicit PathSlices(const Ledger& ledger) : ledger_(ledger), trace_(ledger.trace()) {}

  void add(SliceId slice, int64_t ns) {
    const auto [entry, added] = on_path_ns_.try_emplace(slice);
    if (added) slices_.push_back(slice);
    entry->second += ns;
  }

  /// Adds the operators and calls that a thread was in, or else the phase.
  void add(TrackId thread, const Stretch& stretch) {
    for (const Activity& activity : ledger_.threads().activities(thread, stretch)) {
      if (activity.slice == no_id) continue;
      const SliceKind kind = trace_.kind(activity.slice);
      if (kind == SliceKind::op || kind == SliceKind::call || activity.role != Role::none)
        add(activity.slice, overlap_ns(activity, stretch));
    }
    if (trace_.tracks()[thread].kind != TrackKind::background_thread) return;
    const Trace::SliceRange slices = trace_.slices_of(thread);
    const auto start_ns = [&](SliceId slice) { return trace_.start_ns(slice); };
    for (auto slice = std::ranges::lower_bound(slices, stretch.start_ns, {}, start_ns);
         slice != slices.end() && start_ns(*slice) < stretch.end_ns; ++slice)
      add(*slice, std::min(trace_.end_ns(*slice), stretch.end_ns) - start_ns(*slice));
  }

  /// Leaves out the slices that mostly wait, such as a blocking call whose last microseconds are on the path.
  std::vector<SliceId> finish() && {
    std::erase_if(slices_, [&](SliceId slice) { return 2 * on_path_ns_[slice] < trace_.duration_ns(slice); });
    return std::move(slices_);
  }

 private:
  const Ledger& ledger_;
  const Trace& trace_;
  std::vector<SliceId> slices_;
  std::unordered_map<SliceId, int64_t> on_path_ns_;
};

}  // namespace

std::vector<SliceId> Replay::critical_path() const {
  const Trace& trace = graph().trace();
  PathSlices path(graph().ledger());
  for (const TaskId task : critical_tasks()) {
    const TrackId track = graph().track_of(task);
    if (track == no_id || times_.start_ns(task) == times_.end_ns(task)) continue;
    if (const SliceId work = graph().work_of(task); work != no_id) {
      path.add(work, trace.duration_ns(work));
    } else {
      path.add(track, graph().stretches(track)[task - graph().first_task(track)]);
    }
  }
  return std::move(path).finish();
}

/// A thread that nothing depends on keeps in time with its step's thread.
int64_t Replay::replayed_ns(TrackId thread, int64_t time_ns) const {
  if (graph().stretches(thread).empty())
    thread = graph().host_steps(graph().trace().tracks()[thread].rank).thread;
  if (thread == no_id) return time_ns;
  const std::span<const Stretch> all = graph().stretches(thread);
  const auto stretch = std::ranges::lower_bound(all, time_ns, {}, &Stretch::end_ns);
  const TaskId task = graph().first_task(thread) + static_cast<TaskId>(stretch - all.begin());
  if (stretch == all.end())
    return times_.end_ns(task - 1) + edit_->host_ns(thread, {all.back().end_ns, time_ns});
  if (time_ns >= stretch->start_ns || stretch == all.begin())
    return times_.end_ns(task) - edit_->host_ns(thread, {time_ns, stretch->end_ns});
  const int64_t waited_ns = time_ns - (stretch - 1)->end_ns;
  return std::min(times_.end_ns(task - 1) + waited_ns, times_.start_ns(task));
}

Trace Replay::timeline() const {
  const Trace& trace = graph().trace();
  std::vector<NameId> names;
  std::vector<TrackId> tracks;
  TraceBuilder builder = empty_like(trace, names, tracks);
  std::vector<SliceId> ids(trace.slice_count(), no_id);
  for (SliceId slice = 0; slice < trace.slice_count(); ++slice) {
    SliceRecord record = trace.record(slice);
    const bool work = is_device_work(record.kind);
    record.start_ns =
        work ? times_.start_ns(graph().start_task(slice)) : replayed_ns(record.track, record.start_ns);
    record.end_ns = work ? times_.end_ns(graph().end_task(slice)) : replayed_ns(record.track, record.end_ns);
    // Calls stay, since they tie the work to its step.
    const bool removed = record.end_ns <= record.start_ns && trace.duration_ns(slice) > 0;
    if (removed && record.kind != SliceKind::call && record.kind != SliceKind::step) continue;
    record.track = tracks[record.track];
    record.name = names[record.name];
    SliceDetail detail = trace.detail(slice);
    if (detail.group != no_id) detail.group = names[detail.group];
    ids[slice] = builder.add_slice(record, detail);
  }
  // Only recorded waits become edges. The others are inferred again, from the new times.
  std::set<std::pair<SliceId, TrackId>> kept;  // Each waiter with a track that it still waits for.
  for (size_t part = 0; part < graph().parts().size(); ++part) {
    const std::span<const TaskLink> links = graph().parts()[part].links;
    for (size_t index = 0; index < links.size(); ++index) {
      if (!edit_->dropped(part, index) && !trace.edges_into(links[index].waiter).empty())
        kept.emplace(links[index].waiter, graph().track_of(links[index].from));
    }
  }
  for (const Edge& edge : trace.edges()) {
    if (ids[edge.from] != no_id && ids[edge.to] != no_id &&
        kept.contains({edge.to, trace.track_id(edge.from)}))
      builder.add_edge({ids[edge.from], ids[edge.to], edge.kind});
  }
  return std::move(builder).finish();
}

}  // namespace scalescope::reports
