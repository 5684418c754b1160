#include "engine/training/job_services.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "engine/data/sample_order.h"

namespace scalescope::engine {
namespace {

StepValues step_values_of(const Job& job, int64_t step) {
  const UpdateRule rule = job.update_rule();
  const auto correction = [&](double beta) { return static_cast<float>(1 - std::pow(beta, step + 1)); };
  return {job.rate, correction(rule.beta1), correction(rule.beta2)};
}

}  // namespace

JobServices::JobServices(const Job& job, const Dataset& data, const std::filesystem::path& summary_folder)
    : job_(job), data_(data) {
  if (!job.training || job.summary_every == 0) return;
  size_t bytes = 0;
  for (const Parameter& parameter : job.model.parameters) bytes += EventFile::bytes_for(parameter.name);
  events_.emplace(summary_folder, bytes);
}

void JobServices::load_batch(const LoadBatch& task, const MemoryView& memory) {
  const Model& model = job_.model;
  const int64_t first = memory.iteration() * job_.global_batch + task.first_sample;
  for (int64_t row = 0; row < task.samples; ++row) {
    const int64_t sample = sample_at(first + row, data_.size(), job_.seed);
    for (size_t input = 0; input < task.inputs.size(); ++input) {
      const int64_t elements = model.layers[input].shape.elements();
      data_.read_input(sample, input, memory.address(task.inputs[input].part(row * elements, elements)));
    }
    data_.read_labels(sample, memory.ints(task.labels) + row * model.labels_per_sample());
  }
  // A smaller share is padded with an id that names no row.
  for (size_t input = 0; input < task.inputs.size(); ++input) {
    if (!model.layers[input].holds_ids()) continue;
    int32_t* ids = memory.ints(task.inputs[input]);
    std::fill(ids + task.samples * model.layers[input].shape.elements(), ids + task.inputs[input].count, -1);
  }
  const StepValues values = step_values_of(job_, memory.iteration());
  std::memcpy(memory.address(task.step_values), &values, sizeof values);
}

void JobServices::write_summaries(const WriteSummaries& task, const MemoryView& memory) {
  const int64_t bins = task.counts.count / std::ssize(job_.model.parameters);
  for (int64_t index = 0; const Parameter& variable : job_.model.parameters) {
    Moments moments;
    std::memcpy(&moments, memory.address(task.moments.part(index * moment_count, moment_count)),
                sizeof moments);
    events_->add_scalar(variable.name, "mean", moments.mean);
    events_->add_scalar(variable.name, "stddev", moments.deviation);
    events_->add_scalar(variable.name, "min", moments.min);
    events_->add_scalar(variable.name, "max", moments.max);
    if (task.counts) {
      events_->add_histogram(variable.name, moments,
                             {memory.ints(task.counts) + index * bins, static_cast<size_t>(bins)});
    }
    ++index;
  }
  events_->write_event(memory.iteration() * job_.summary_every);
}

}  // namespace scalescope::engine
