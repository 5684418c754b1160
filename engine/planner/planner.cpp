#include "engine/planner/planner.h"

#include <fmt/format.h>

#include <utility>

#include "engine/model/fields.h"
#include "engine/planner/embedding.h"
#include "engine/planner/strategy.h"
#include "engine/planner/summaries.h"
#include "support/error.h"
#include "support/text.h"

namespace scalescope::engine {
namespace {

void check_batch(const Job& job) {
  if (job.global_batch < job.devices) {
    throw InputError(
        fmt::format("a global batch of {0} cannot be split over {1} devices; use a batch of {1} or "
                    "more, or at most {0} device{2}",
                    job.global_batch, job.devices, job.global_batch == 1 ? "" : "s"));
  }
  const int64_t samples = share_of(job.global_batch, job.devices, 0).count;
  for (const Layer& layer : job.model.layers) {
    if (samples <= max_size / layer.shape.elements()) continue;
    throw InputError(
        fmt::format("with {} samples on a device, the output of {} passes the limit of {} elements; "
                    "use at most {} samples per device",
                    format_count(samples), quote(layer.name), format_count(max_size),
                    format_count(max_size / layer.shape.elements())));
  }
}

std::unique_ptr<Strategy> make_strategy(Workspace& workspace, const InputPipeline& input) {
  const Aggregation aggregation = workspace.job.training ? workspace.job.aggregation : Aggregation::allreduce;
  if (aggregation == Aggregation::tower) return make_towers(workspace);
  if (aggregation == Aggregation::host) return make_host_parameters(workspace, input);
  return make_all_reduce(workspace);
}

class StepPlanner {
 public:
  explicit StepPlanner(Workspace& workspace)
      : workspace_(workspace),
        model_(workspace.job.model),
        input_(workspace),
        strategy_(make_strategy(workspace, input_)) {
    for (Replica& replica : workspace.replicas) {
      networks_.push_back(build_network(workspace, replica));
      if (replica.penalty) workspace.readouts.penalties.push_back(replica.penalty);
    }
    const Replica& first = workspace.replicas.front();
    workspace.readouts.logits = first.logits;
    workspace.readouts.labels = first.labels;
    workspace.readouts.state.push_back(first.weights);
    if (first.running) workspace.readouts.state.push_back(first.running);
    for (size_t layer = 0; layer < model_.layers.size(); ++layer) {
      if (model_.layers[layer].kind == LayerKind::embedding)
        embeddings_.emplace_back(workspace, input_, networks_, layer);
    }
  }

  void plan() {
    workspace_.begin_phase("step", 1);
    input_.begin_step();
    forward();
    if (workspace_.job.training) {
      backward();
      aggregate();
      update();
    }
    strategy_->measure();
    input_.end_step();
  }

 private:
  // The replicas take turns, so that a thread that drives several starts them all at once.
  void forward() {
    const RangeScope range(workspace_, "forward");
    strategy_->before_forward();
    for (Embedding& embedding : embeddings_) embedding.look_up();
    for (size_t op = 0; op < networks_.front().forward.size(); ++op) {
      for (size_t device = 0; device < networks_.size(); ++device) {
        workspace_.run(workspace_.replicas[device], networks_[device].forward[op]);
      }
    }
  }

  void backward() {
    const RangeScope range(workspace_, "backward");
    for (size_t layer = model_.layers.size(); layer-- > 0;) {
      for (size_t device = 0; device < networks_.size(); ++device) {
        for (const Op& op : networks_[device].backward[layer])
          workspace_.run(workspace_.replicas[device], op);
      }
      const Extent& weights = model_.layers[layer].weights;
      if (weights.count > 0) strategy_->gradients_ready(weights.offset);
    }
  }

  void aggregate() {
    const RangeScope range(workspace_, "aggregate");
    for (Embedding& embedding : embeddings_) embedding.gather_gradients();
    strategy_->aggregate();
  }

  void update() {
    const RangeScope range(workspace_, "optimizer");
    strategy_->update();
    for (Embedding& embedding : embeddings_) embedding.update();
  }

  Workspace& workspace_;
  const Model& model_;
  InputPipeline input_;
  std::unique_ptr<Strategy> strategy_;
  std::vector<Network> networks_;
  std::vector<Embedding> embeddings_;
};

}  // namespace

PlannedJob plan_job(const Job& job) {
  check_batch(job);
  Workspace workspace(job);
  StepPlanner(workspace).plan();
  if (job.training && job.summary_every > 0) plan_summaries(workspace);
  return {std::move(workspace.plan), std::move(workspace.readouts)};
}

}  // namespace scalescope::engine
