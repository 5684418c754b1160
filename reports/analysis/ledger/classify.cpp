#include "reports/analysis/ledger/classify.h"

#include <algorithm>
#include <map>
#include <queue>
#include <tuple>
#include <vector>

#include "support/resources/bulk.h"
#include "support/resources/parallel.h"
#include "support/sorting.h"

namespace scalescope::reports {
namespace {

/// The work as segments that may overlap, by start. A collective is two: waiting, then transferring.
BulkVector<Segment> running_segments(const Ledger& ledger, Trace::SliceRange work) {
  const Trace& trace = ledger.trace();
  BulkVector<Segment> pieces;
  pieces.reserve(work.size() + work.size() / 8);
  for (const SliceId slice : work) {
    Segment piece{.start_ns = trace.start_ns(slice), .end_ns = trace.end_ns(slice), .work = slice};
    piece.bucket = trace.kind(slice) == SliceKind::kernel ? Bucket::compute : Bucket::copy;
    if (trace.kind(slice) == SliceKind::collective) {
      piece.bucket = Bucket::transfer;
      const SliceId last = ledger.graph().collective_of(slice).last;
      if (last != no_id && trace.start_ns(last) > piece.start_ns) {
        piece.start_ns = std::min(trace.start_ns(last), piece.end_ns);
        pieces.push_back({.start_ns = trace.start_ns(slice),
                          .end_ns = piece.start_ns,
                          .work = slice,
                          .blamed = last,
                          .bucket = Bucket::peer_wait});
      }
    }
    pieces.push_back(piece);
  }
  sort_by_merging_runs(std::span(pieces),
                       [](const Segment& a, const Segment& b) { return a.start_ns < b.start_ns; });
  return pieces;
}

RecordedWork count_recorded(const Trace& trace, Trace::SliceRange work, std::span<const Segment> pieces) {
  const auto count = [&](SliceKind kind) {
    return std::ranges::count(work, kind, [&](SliceId slice) { return trace.kind(slice); });
  };
  RecordedWork recorded{.kernel = count(SliceKind::kernel),
                        .collective = count(SliceKind::collective),
                        .copy = count(SliceKind::copy),
                        .memset = count(SliceKind::memset)};
  int64_t busy_until_ns = INT64_MIN;
  for (const Segment& piece : pieces) {
    if (piece.end_ns <= busy_until_ns) continue;
    recorded.busy_ns += piece.end_ns - std::max(piece.start_ns, busy_until_ns);
    busy_until_ns = piece.end_ns;
  }
  return recorded;
}

using JoinedActivities = std::map<TrackId, BulkVector<Activity>>;

/// Walks one device's steps from start to end. Each method explains the time from now to `until_ns`.
class DeviceWalk {
 public:
  DeviceWalk(const Ledger& ledger, const JoinedActivities& threads, DeviceLedger& device)
      : ledger_(ledger),
        threads_(threads),
        trace_(ledger.trace()),
        table_(ledger.dependencies().table()),
        step_thread_(ledger.steps().ranks.at(device.totals.rank).thread),
        device_(device),
        bounds_ns_(device.step_bounds_ns),
        now_ns_(bounds_ns_.front()) {}

  void run(std::span<const Segment> pieces) {
    // The busy buckets are declared in their order of precedence.
    const auto yields = [](const Segment* a, const Segment* b) {
      return std::tie(a->bucket, a) > std::tie(b->bucket, b);
    };
    std::priority_queue<const Segment*, std::vector<const Segment*>, decltype(yields)> running;
    mark_used_steps(pieces);
    auto next = pieces.begin();
    while (now_ns_ < bounds_ns_.back()) {
      for (; next != pieces.end() && next->start_ns <= now_ns_; ++next) running.push(&*next);
      while (!running.empty() && running.top()->end_ns <= now_ns_) running.pop();
      const bool more = next != pieces.end();
      const int64_t until_ns = more ? std::min(next->start_ns, bounds_ns_.back()) : bounds_ns_.back();
      if (running.empty()) {
        judge_gap(more ? next->work : no_id, until_ns);
      } else {
        emit(*running.top(), std::min(running.top()->end_ns, until_ns));
      }
    }
  }

 private:
  void mark_used_steps(std::span<const Segment> pieces) {
    used_.assign(bounds_ns_.size() - 1, false);
    for (const Segment& piece : pieces) {
      const int64_t end_ns = std::max(piece.end_ns, piece.start_ns + 1);  // An instant is work too.
      const auto step_ends = bounds_ns_.subspan(1);
      auto step =
          static_cast<size_t>(std::ranges::upper_bound(step_ends, piece.start_ns) - step_ends.begin());
      for (; step < used_.size() && bounds_ns_[step] < end_ns; ++step) used_[step] = true;
    }
  }

  void judge_gap(SliceId work, int64_t until_ns) {
    if (work == no_id) return ask_thread(step_thread_, work, until_ns);
    const SliceId issuer = ledger_.graph().issuer(work);
    ask_thread(issuer == no_id ? step_thread_ : trace_.track_id(issuer), work,
               std::min(ledger_.graph().issued_ns(work), until_ns));
    follow_dependencies(work, until_ns);
  }

  void follow_dependencies(SliceId work, int64_t until_ns) {
    const Segment queued{.work = work, .bucket = Bucket::launch, .state = DeviceState::queued};
    const auto wait_for = [&](const Dependency& row) {
      const WaitTimes times = table_.times_of(row);
      emit(queued, std::min(times.since_ns, until_ns));
      emit(held_by(row.from, times.from, queued), std::min(times.from.time_ns, until_ns));
    };
    const std::span<const Dependency> rows = table_.of(work);
    // Of several events, the last explains the whole wait. Tasks that hold the core come after it, in turn.
    if (const Dependency* event = rows.empty() ? nullptr : table_.last_of(work)) wait_for(*event);
    for (const Dependency& row : rows) {
      if (row.kind == DependencyKind::core) wait_for(row);
    }
    emit(queued, until_ns);
  }

  /// The queued gap as a wait for another device, or for a host task that ends at `end`.
  Segment held_by(SliceId awaited, const Moment& end, Segment gap) const {
    if (is_device_work(trace_.kind(awaited))) {
      if (!is_peer(awaited)) return gap;
      gap.bucket = Bucket::peer_wait;
    } else {
      const auto task = ledger_.threads().activities(end.track, {end.time_ns - 1, end.time_ns});
      const bool known = !task.empty() && task.front().bucket != Bucket::unknown;
      gap.bucket = known ? task.front().bucket : Bucket::host;
      gap.role = known ? task.front().role : Role::none;
    }
    gap.blamed = awaited;
    return gap;
  }

  void ask_thread(TrackId thread, SliceId work, int64_t until_ns) {
    if (until_ns <= now_ns_) return;
    const auto idle = [&](SliceId around, int64_t end_ns) {
      if (thread != step_thread_) return ask_thread(step_thread_, work, end_ns);
      emit({.work = work, .blamed = around, .state = DeviceState::unissued}, end_ns);
    };
    const auto all = thread == no_id ? std::span<const Activity>() : threads_.at(thread);
    for (auto activity = std::ranges::upper_bound(all, now_ns_, {}, &Activity::end_ns);
         activity != all.end() && activity->start_ns < until_ns; ++activity) {
      idle(no_id, activity->start_ns);
      const int64_t end_ns = std::min(activity->end_ns, until_ns);
      Segment gap{.work = work, .state = DeviceState::unissued, .role = activity->role};
      const bool silent = activity->bucket == Bucket::unknown;
      wait_for_peer(silent ? table_.awaited_in_silence({thread, activity->end_ns}) : activity->awaited, gap,
                    end_ns);
      gap.blamed = activity->slice;
      gap.bucket = activity->bucket;
      silent ? idle(activity->slice, end_ns) : emit(gap, end_ns);
    }
    idle(no_id, until_ns);
  }

  /// While what a thread awaits runs on another device or rank.
  void wait_for_peer(SliceId awaited, Segment gap, int64_t until_ns) {
    if (awaited == no_id || !is_peer(awaited)) return;
    gap.blamed = awaited;
    gap.bucket = Bucket::peer_wait;
    emit(gap, std::min(trace_.end_ns(awaited), until_ns));
  }

  /// Whether the slice is on another device or rank.
  bool is_peer(SliceId slice) const {
    const Track& track = trace_.track(slice);
    return track.rank != device_.totals.rank ||
           (track.kind == TrackKind::stream && track.device != device_.totals.device);
  }

  /// Appends segments like this one, cut at the steps' bounds.
  void emit(const Segment& like, int64_t until_ns) {
    while (now_ns_ < until_ns) {
      while (bounds_ns_[step_ + 1] <= now_ns_) ++step_;
      Segment segment =
          used_[step_] ? like : Segment{.bucket = Bucket::unused, .state = DeviceState::unissued};
      segment.step = step_;
      segment.start_ns = now_ns_;
      segment.end_ns = now_ns_ = std::min(until_ns, bounds_ns_[step_ + 1]);
      append(segment);
    }
  }

  void append(const Segment& segment) {
    const auto key = [](const Segment& each) {
      return std::tie(each.work, each.blamed, each.step, each.bucket, each.state);
    };
    device_.roles.set(static_cast<size_t>(segment.role));
    device_.totals.buckets_ns[segment.bucket] += segment.duration_ns();
    if (!device_.segments.empty() && key(device_.segments.back()) == key(segment)) {
      device_.segments.back().end_ns = segment.end_ns;
    } else {
      device_.segments.push_back(segment);
    }
  }

  const Ledger& ledger_;
  const JoinedActivities& threads_;
  const Trace& trace_;
  const DependencyTable& table_;
  TrackId step_thread_;
  DeviceLedger& device_;
  std::span<const int64_t> bounds_ns_;
  std::vector<bool> used_;  // By step.
  int64_t now_ns_;
  uint32_t step_ = 0;
};

void classify_device(const Ledger& ledger, const JoinedActivities& threads, DeviceLedger& device) {
  const Trace::SliceRange work = device.work_in(ledger.trace());
  const BulkVector<Segment> pieces = running_segments(ledger, work);
  device.totals.steps = std::ssize(device.step_bounds_ns) - 1;
  device.totals.total_ns = device.step_bounds_ns.back() - device.step_bounds_ns.front();
  device.totals.recorded = count_recorded(ledger.trace(), work, pieces);
  DeviceWalk(ledger, threads, device).run(pieces);
  settle(device.segments);
}

}  // namespace

void classify_rank(const Ledger& ledger, std::span<DeviceLedger> devices) {
  const std::span<const Track> tracks = ledger.trace().tracks();
  JoinedActivities threads;
  for (const Track& track : std::ranges::equal_range(tracks, devices.front().totals.rank, {}, &Track::rank)) {
    const auto id = static_cast<TrackId>(&track - tracks.data());
    if (track.kind != TrackKind::stream) threads[id] = ledger.threads().joined_activities(ledger.trace(), id);
  }
  for_each_in_parallel(devices.size(),
                       [&](size_t index) { classify_device(ledger, threads, devices[index]); });
}

}  // namespace scalescope::reports
