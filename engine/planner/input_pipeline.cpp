#include "engine/planner/input_pipeline.h"

#include <span>
#include <utility>

namespace scalescope::engine {
namespace {

std::span<const Layer> inputs_of(const Model& model) {
  return std::span(model.layers).first(model.input_count);
}

ElementType element_type_of(const Layer& input) {
  return input.holds_ids() ? ElementType::i32 : ElementType::f32;
}

}  // namespace

InputPipeline::InputPipeline(Workspace& workspace) : workspace_(workspace) {
  const Model& model = workspace.job.model;
  for (size_t thread = 0; thread < workspace.plan.threads.size(); ++thread) add_queue(thread);
  for (Replica& replica : workspace.replicas) {
    for (const Layer& input : inputs_of(model)) {
      replica.inputs.push_back(workspace.allocate(
          replica, input.name, workspace.most_samples() * input.shape.elements(), element_type_of(input)));
    }
    replica.labels =
        workspace.allocate(replica, "labels", replica.samples * model.labels_per_sample(), ElementType::i32);
    replica.step_values = workspace.allocate(replica, "step values", step_value_count);
  }
}

void InputPipeline::add_queue(size_t thread) {
  const Model& model = workspace_.job.model;
  const std::vector<int>& devices = workspace_.plan.threads[thread].devices;
  const int64_t samples = workspace_.most_samples() * std::ssize(devices);
  const int slots = workspace_.job.prefetch + 1;  // The step holds one.
  const auto stage = [&](const std::string& name, int64_t count, ElementType type) {
    return workspace_.allocate_host(thread, "staged " + name, count, type, slots);
  };

  Queue& queue = queues_.emplace_back();
  queue.free = workspace_.add_semaphore("free batches", slots);
  queue.ready = workspace_.add_semaphore("ready batches", 0);
  for (const Layer& input : inputs_of(model)) {
    queue.inputs.push_back(stage(input.name, samples * input.shape.elements(), element_type_of(input)));
  }
  queue.labels = stage("labels", samples * model.labels_per_sample(), ElementType::i32);
  queue.step_values = stage("step values", step_value_count, ElementType::f32);

  Loop loader{"loader", static_cast<int>(thread), {Await{queue.free}}};
  for (const int device : devices) {
    loader.commands.emplace_back(
        HostTask{"load_batch", staged_for(workspace_.replicas[static_cast<size_t>(device)])});
  }
  loader.commands.emplace_back(Signal{queue.ready});
  workspace_.plan.loops.push_back(std::move(loader));
}

LoadBatch InputPipeline::staged_for(const Replica& replica) const {
  const Queue& queue = queues_[replica.thread];
  const std::vector<int>& devices = workspace_.plan.threads[replica.thread].devices;
  const auto own_part = [&](const Span& whole) {
    const int64_t count = whole.count / std::ssize(devices);
    return whole.part((replica.device - devices.front()) * count, count);
  };
  LoadBatch load{replica.first_sample, replica.samples};
  for (const Span& input : queue.inputs) load.inputs.push_back(own_part(input));
  load.labels = own_part(queue.labels).part(0, replica.samples * workspace_.job.model.labels_per_sample());
  load.step_values = queue.step_values;
  return load;
}

void InputPipeline::begin_step() {
  {
    const RangeScope range(workspace_, "input");
    for (size_t thread = 0; thread < queues_.size(); ++thread)
      workspace_.issue(thread, Await{queues_[thread].ready});
  }
  for (const Replica& replica : workspace_.replicas) {
    const LoadBatch staged = staged_for(replica);
    for (size_t input = 0; input < staged.inputs.size(); ++input) {
      workspace_.copy(replica, staged.inputs[input], replica.inputs[input]);
    }
    workspace_.copy(replica, staged.labels, replica.labels);
    workspace_.copy(replica, staged.step_values, replica.step_values);
    copied_.push_back(workspace_.record(replica, replica.compute));
  }
}

void InputPipeline::end_step() {
  for (const Replica& replica : workspace_.replicas) {
    workspace_.issue(replica.thread, Synchronize{copied_[static_cast<size_t>(replica.device)]});
  }
  for (size_t thread = 0; thread < queues_.size(); ++thread)
    workspace_.issue(thread, Signal{queues_[thread].free});
}

}  // namespace scalescope::engine
