#include "engine/planner/strategy.h"
#include "engine/planner/update.h"

namespace scalescope::engine {
namespace {

/// Every replica holds the weights and makes the same update from the same summed gradients.
class AllReduce final : public Strategy {
 public:
  explicit AllReduce(Workspace& workspace)
      : Strategy(workspace), buckets_(workspace.job.model.weight_count, workspace.job.bucket_bytes) {}

  // With overlap, a bucket travels while the earlier layers compute.
  void gradients_ready(int64_t offset) override {
    const std::optional<Extent> bucket = buckets_.close_at(offset);
    if (workspace_.replicas.size() == 1 || !bucket) return;
    closed_.push_back(*bucket);
    if (workspace_.job.overlap) send_closed();
  }

  void aggregate() override {
    if (workspace_.replicas.size() == 1) return;
    send_closed();
    workspace_.await_collectives();
  }

  void update() override {
    for (const Replica& replica : workspace_.replicas) {
      plan_update(workspace_, replica, replica.step_values, replica.gradients, replica.weights);
    }
  }

 private:
  void send_closed() {
    for (const Extent& bucket : closed_) {
      std::vector<Span> parts;
      parts.reserve(workspace_.replicas.size());
      for (const Replica& replica : workspace_.replicas)
        parts.push_back(replica.gradients.part(bucket.offset, bucket.count));
      workspace_.start_collective(CollectiveKind::all_reduce, parts, parts);
    }
    closed_.clear();
  }

  GradientBuckets buckets_;
  std::vector<Extent> closed_;
};

}  // namespace

std::unique_ptr<Strategy> make_all_reduce(Workspace& workspace) {
  return std::make_unique<AllReduce>(workspace);
}

}  // namespace scalescope::engine
