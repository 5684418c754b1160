#include "engine/planner/update.h"

namespace scalescope::engine {

OptimizerState allocate_optimizer_state(Workspace& workspace, const Place& place, const std::string& name,
                                        int64_t count) {
  const UpdateRule rule = workspace.job.update_rule();
  const bool adam = rule.kind == OptimizerKind::adam;
  return {workspace.allocate(place, name + " first moment", adam || rule.momentum > 0 ? count : 0),
          workspace.allocate(place, name + " second moment", adam ? count : 0)};
}

void plan_update(Workspace& workspace, const Place& place, const Span& step_values, const Span& gradients,
                 const Span& weights) {
  const Job& job = workspace.job;
  UpdateRule rule = job.update_rule();
  if (job.fused_l2) {
    rule.l2 = job.l2;
  } else if (job.l2 > 0) {
    const Span penalty = workspace.allocate(place, "weight penalty", 1);
    workspace.run(place, Fill{0, penalty});
    workspace.run(place, SumSquares{job.l2 / 2, weights, penalty});
    workspace.run(place, Axpby{job.l2, 1, weights, gradients});
    if (place.device <= 0) workspace.readouts.penalties.push_back(penalty);  // Other replicas repeat it.
  }
  const OptimizerState state = allocate_optimizer_state(workspace, place, "weights'", weights.count);
  workspace.run(place, Update{rule, step_values, gradients, weights, state.first, state.second});
}

}  // namespace scalescope::engine
