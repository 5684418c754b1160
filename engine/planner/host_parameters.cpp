#include "engine/planner/network.h"
#include "engine/planner/strategy.h"
#include "engine/planner/update.h"

namespace scalescope::engine {
namespace {

/// The host owns the weights: it fetches every replica's gradients, updates, and sends the weights back.
class HostParameters final : public Strategy {
 public:
  HostParameters(Workspace& workspace, const Span& step_values)
      : Strategy(workspace), step_values_(step_values) {}

  void aggregate() override {
    std::vector<Span> fetched;
    std::vector<EventId> arrived;
    for (const Replica& replica : workspace_.replicas) {
      fetched.push_back(workspace_.allocate_host(0, "a replica's gradients", replica.gradients.count));
      workspace_.copy(replica, replica.gradients, fetched.back());
      arrived.push_back(workspace_.record(replica, replica.compute));
    }
    sum_ = fetched.front();
    for (size_t device = 0; device < fetched.size(); ++device) {
      workspace_.issue(0, Synchronize{arrived[device]});
      if (device > 0) workspace_.issue(0, HostTask{"sum_gradients", Axpby{1, 1, fetched[device], sum_}});
    }
  }

  void update() override {
    const Span weights = workspace_.allocate_host(0, "host weights", sum_.count);
    initialize_weights(workspace_, the_host, weights);
    plan_update(workspace_, the_host, step_values_, sum_, weights);
    for (const Replica& replica : workspace_.replicas) workspace_.copy(replica, weights, replica.weights);
  }

 private:
  Span step_values_;
  Span sum_;
};

}  // namespace

std::unique_ptr<Strategy> make_host_parameters(Workspace& workspace, const InputPipeline& input) {
  return std::make_unique<HostParameters>(workspace, input.staged_step_values());
}

}  // namespace scalescope::engine
