#include "engine/planner/strategy.h"

namespace scalescope::engine {

void Strategy::measure() {
  for (const Replica& replica : workspace_.replicas) {
    count_correct(workspace_, replica, replica.logits, replica.labels);
    workspace_.readouts.losses.push_back(replica.loss);
  }
}

std::optional<Extent> GradientBuckets::close_at(int64_t offset) {
  const int64_t count = unsent_ - offset;
  if (count == 0 || (count * size_of(ElementType::f32) < bytes_ && offset > 0)) return std::nullopt;
  unsent_ = offset;
  return Extent{offset, count};
}

void count_correct(Workspace& workspace, const Place& place, const Span& logits, const Span& labels) {
  const Span correct = workspace.allocate(place, "correct", 1, ElementType::i32);
  workspace.run(place, CountCorrect{workspace.job.model.loss, logits, labels, correct});
  workspace.readouts.correct.push_back(correct);
}

}  // namespace scalescope::engine
