#include "engine/planner/strategy.h"
#include "engine/planner/update.h"

namespace scalescope::engine {
namespace {

/// Every replica holds the weights and makes the same update from the same summed gradients.
class AllReduce final : public Strategy {
 public:
  explicit AllReduce(Workspace& workspace) : Strategy(workspace), unsent_(workspace.job.model.weight_count) {}

  // Backward fills the flat gradients from the end, so a bucket is one run of whole layers. It closes
  // once it holds bucket_bytes, and with overlap it travels while the earlier layers compute.
  void gradients_ready(int64_t offset) override {
    const int64_t count = unsent_ - offset;
    const bool full = count * size_of(ElementType::f32) >= workspace_.job.bucket_bytes;
    if (workspace_.replicas.size() == 1 || count == 0 || (!full && offset > 0)) return;
    closed_.push_back({offset, count});
    unsent_ = offset;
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

  int64_t unsent_;  // The gradients before this offset are in no bucket yet.
  std::vector<Extent> closed_;
};

}  // namespace

std::unique_ptr<Strategy> make_all_reduce(Workspace& workspace) {
  return std::make_unique<AllReduce>(workspace);
}

}  // namespace scalescope::engine
