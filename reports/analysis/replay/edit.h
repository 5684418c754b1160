#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "reports/analysis/replay/replay_graph.h"
#include "support/resources/bulk.h"

namespace scalescope::reports {

/// Traffic that the trace lacks. It starts once `after` has ended and the transfer before it is done.
struct AddedTransfer {
  SliceId after = no_id;
  SliceId before = no_id;  // The work that needs its result.
  int64_t duration_ns = 0;
};

/// Changes to a graph. Factors multiply durations, so 0 removes, and several changes combine. A
/// `fits` is called from several threads.
class Edit {
 public:
  explicit Edit(const ReplayGraph& graph);

  const ReplayGraph& graph() const { return graph_; }

  /// Work that is removed loses the latency before it too. A collective's factor is for its transfer.
  void scale_work(SliceId work, double factor);
  void scale_work(const std::function<bool(SliceId)>& fits, double factor);
  /// Only a thread's own work changes: its waiting follows from the links.
  void scale_host(const std::function<bool(const Activity&)>& fits, double factor);
  void scale_host(TrackId thread, const std::function<double(const Activity&)>& factor_of);
  /// Scales all work of a background thread, which has no activities.
  void scale_thread(TrackId thread, double factor) { threads_[thread] *= factor; }
  /// Scales the short delays between a launch, or the work before, and the start of work.
  void scale_latency(double factor) { latency_ *= factor; }
  /// Scales the time between the batches of workers that the trace does not show.
  void scale_unseen_loaders(double factor) { unseen_loaders_ *= factor; }
  /// Returns whether any link fitted.
  bool drop_links(const std::function<bool(const TaskLink&)>& fits);
  void add_transfer(const AddedTransfer& transfer) { transfers_.push_back(transfer); }

  int64_t work_ns(SliceId work) const;
  int64_t host_ns(TrackId thread, const Stretch& stretch) const;
  /// For stretches in order, with no search. `first` starts at 0, and keeps the place among the activities.
  int64_t host_ns(TrackId thread, const Stretch& stretch, size_t& first) const;
  int64_t lag_ns(const TaskLink& link) const;
  bool dropped(size_t part, size_t link) const { return !dropped_[part].empty() && dropped_[part][link]; }
  std::span<const AddedTransfer> transfers() const { return transfers_; }

 private:
  float work_factor(SliceId work) const;

  const ReplayGraph& graph_;
  std::vector<BulkVector<float>>
      factors_;  // By track, then its work or activity; empty while none has changed.
  std::vector<double> threads_;
  std::vector<std::vector<bool>> dropped_;  // By part, then link; likewise.
  std::vector<AddedTransfer> transfers_;
  double latency_ = 1;
  double unseen_loaders_ = 1;
};

}  // namespace scalescope::reports
