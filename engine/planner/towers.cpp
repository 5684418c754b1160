#include <span>

#include "engine/planner/strategy.h"
#include "engine/planner/update.h"

namespace scalescope::engine {
namespace {

/// The first device owns the weights, as when TensorFlow creates the variables with the first tower. It
/// sends them out, and alone does everything that sits outside the towers. A sender runs its own copies.
class Towers final : public Strategy {
 public:
  using Strategy::Strategy;

  void before_forward() override {
    if (towers().empty()) return;
    workspace_.wait(owner(), owner().comm, workspace_.record(owner(), owner().compute));
    for (const Replica& tower : towers()) {
      workspace_.issue(owner().thread, Copy{owner().comm, owner().weights, tower.weights});
      workspace_.wait(tower, tower.compute, workspace_.record(owner(), owner().comm));
    }
  }

  void aggregate() override {
    const int64_t labels_per_sample = workspace_.job.model.labels_per_sample();
    const int64_t logits_per_sample = workspace_.job.model.output().elements();
    logits_ = workspace_.allocate(owner(), "all logits", workspace_.job.global_batch * logits_per_sample);
    labels_ = workspace_.allocate(owner(), "all labels", workspace_.job.global_batch * labels_per_sample,
                                  ElementType::i32);
    for (const Replica& replica : workspace_.replicas) {
      workspace_.copy(replica, replica.logits,
                      logits_.part(replica.first_sample * logits_per_sample, replica.logits.count));
      workspace_.copy(replica, replica.labels,
                      labels_.part(replica.first_sample * labels_per_sample, replica.labels.count));
    }
    for (const Replica& tower : towers()) {
      const Span gradients = workspace_.allocate(owner(), "a tower's gradients", tower.gradients.count);
      const Span loss = workspace_.allocate(owner(), "a tower's loss", 1);
      workspace_.copy(tower, tower.loss, loss);
      workspace_.copy(tower, tower.gradients, gradients);
      workspace_.wait(owner(), owner().compute, workspace_.record(tower, tower.compute));
      workspace_.run(owner(), Axpby{1, 1, gradients, owner().gradients});
      workspace_.run(owner(), Axpby{1, 1, loss, owner().loss});
    }
  }

  void update() override {
    plan_update(workspace_, owner(), owner().step_values, owner().gradients, owner().weights);
  }

  void measure() override {
    count_correct(workspace_, owner(), logits_, labels_);
    workspace_.readouts.losses.push_back(owner().loss);
  }

 private:
  const Replica& owner() const { return workspace_.replicas.front(); }
  std::span<const Replica> towers() const { return std::span(workspace_.replicas).subspan(1); }

  Span logits_, labels_;
};

}  // namespace

std::unique_ptr<Strategy> make_towers(Workspace& workspace) {
  return std::make_unique<Towers>(workspace);
}

}  // namespace scalescope::engine
