#include "engine/planner/strategy.h"

namespace scalescope::engine {

void Strategy::measure() {
  for (const Replica& replica : workspace_.replicas) {
    count_correct(workspace_, replica, replica.logits, replica.labels);
    workspace_.readouts.losses.push_back(replica.loss);
  }
}

void count_correct(Workspace& workspace, const Place& place, const Span& logits, const Span& labels) {
  const Span correct = workspace.allocate(place, "correct", 1, ElementType::i32);
  workspace.run(place, CountCorrect{workspace.job.model.loss, logits, labels, correct});
  workspace.readouts.correct.push_back(correct);
}

}  // namespace scalescope::engine
