#include "reports/analysis/replay/edit.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "support/resources/parallel.h"

namespace scalescope::reports {
namespace {

int64_t scaled_ns(int64_t ns, double factor) {
  if (factor == 0) return 0;
  return factor == 1 ? ns : std::llround(static_cast<double>(ns) * factor);
}

BulkVector<float> unchanged(size_t count) {
  const LastingBulk lasting;
  BulkVector<float> factors(count, 1);
  return factors;
}

}  // namespace

Edit::Edit(const ReplayGraph& graph)
    : graph_(graph),
      factors_(graph.trace().tracks().size()),
      threads_(graph.trace().tracks().size(), 1),
      dropped_(graph.parts().size()) {}

void Edit::scale_work(SliceId work, double factor) {
  if (factor == 1) return;
  const TrackId stream = graph_.trace().track_id(work);
  const Trace::SliceRange all = graph_.trace().slices_of(stream);
  if (factors_[stream].empty()) factors_[stream] = unchanged(all.size());
  factors_[stream][work - all.front()] *= static_cast<float>(factor);
}

float Edit::work_factor(SliceId work) const {
  const TrackId stream = graph_.trace().track_id(work);
  return factors_[stream].empty() ? 1 : factors_[stream][work - graph_.trace().slices_of(stream).front()];
}

void Edit::scale_work(const std::function<bool(SliceId)>& fits, double factor) {
  const Trace& trace = graph_.trace();
  for_each_in_parallel(trace.ranks().size(), [&](size_t rank) {
    for (const SliceId work : trace.work_of(trace.tracks_of_rank(rank))) {
      if (fits(work)) scale_work(work, factor);
    }
  });
}

void Edit::scale_host(const std::function<bool(const Activity&)>& fits, double factor) {
  for_each_in_parallel(graph_.trace().ranks().size(), [&](size_t rank) {
    for (const TrackId thread : graph_.trace().tracks_of_rank(rank).threads())
      scale_host(thread, [&](const Activity& activity) { return fits(activity) ? factor : 1; });
  });
}

void Edit::scale_host(TrackId thread, const std::function<double(const Activity&)>& factor_of) {
  const std::span<const Activity> all = graph_.ledger().threads().activities(thread);
  for (size_t index = 0; index < all.size(); ++index) {
    const double factor = factor_of(all[index]);
    if (factor == 1) continue;
    if (factors_[thread].empty()) factors_[thread] = unchanged(all.size());
    factors_[thread][index] *= static_cast<float>(factor);
  }
}

bool Edit::drop_links(const std::function<bool(const TaskLink&)>& fits) {
  std::atomic<bool> any = false;
  for_each_in_parallel(dropped_.size(), [&](size_t part) {
    const std::span<const TaskLink> links = graph_.parts()[part].links;
    for (size_t index = 0; index < links.size(); ++index) {
      if (!fits(links[index])) continue;
      if (!any) any = true;
      dropped_[part].resize(links.size());
      dropped_[part][index] = true;
    }
  });
  return any;
}

int64_t Edit::work_ns(SliceId work) const {
  return scaled_ns(graph_.trace().end_ns(work) - graph_.running_since_ns(work), work_factor(work));
}

int64_t Edit::host_ns(TrackId thread, const Stretch& stretch) const {
  const Threads& threads = graph_.ledger().threads();
  auto first =
      static_cast<size_t>(threads.activities(thread, stretch).data() - threads.activities(thread).data());
  return host_ns(thread, stretch, first);
}

int64_t Edit::host_ns(TrackId thread, const Stretch& stretch, size_t& first) const {
  int64_t ns = stretch.end_ns - stretch.start_ns;
  if (!factors_[thread].empty()) {
    const std::span<const Activity> all = graph_.ledger().threads().activities(thread);
    while (first < all.size() && all[first].end_ns <= stretch.start_ns) ++first;
    for (size_t index = first; index < all.size() && all[index].start_ns < stretch.end_ns; ++index) {
      const int64_t part_ns = overlap_ns(all[index], stretch);
      ns += scaled_ns(part_ns, factors_[thread][index]) - part_ns;
    }
  }
  return scaled_ns(ns, threads_[thread]);
}

int64_t Edit::lag_ns(const TaskLink& link) const {
  const int64_t lag_ns = graph_.lag_ns(link);
  if (link.kind == DependencyKind::loader) return scaled_ns(lag_ns, unseen_loaders_);
  if (!link.starts_work) return lag_ns;
  if (work_factor(link.waiter) == 0) return 0;
  // A negative lag is an overlap with the work before, or the clocks' fault: it must not grow in effect.
  if (lag_ns < 0) return scaled_ns(lag_ns, std::min(work_factor(link.waiter), 1.0F));
  if (lag_ns <= max_pause_ns) return scaled_ns(lag_ns, latency_);
  const SliceId collective = graph_.held_back_by(link.waiter);
  return collective == no_id ? lag_ns : scaled_ns(lag_ns, work_factor(collective));
}

}  // namespace scalescope::reports
