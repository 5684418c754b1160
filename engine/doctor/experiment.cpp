#include "engine/doctor/experiment.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/checker/checker.h"
#include "support/error.h"

namespace scalescope::engine::doctor {
namespace {

/// An experiment loads no batch and writes no summary.
struct NoServices final : HostServices {
  void load_batch(const LoadBatch& /*task*/, const MemoryView& /*memory*/) override {}
  void write_summaries(const WriteSummaries& /*task*/, const MemoryView& /*memory*/) override {}
};

std::string issue_range(const std::string& name) {
  return "issue " + name;
}

bool in_measured_step(const Trace& trace, SliceId slice) {
  while (slice != no_id && trace.kind(slice) != SliceKind::step) slice = trace.parent(slice);
  return slice != no_id;
}

double median_range_ns(const Trace& trace, const std::string& name) {
  std::vector<int64_t> durations;
  for (SliceId slice = 0; slice < trace.slice_count(); ++slice) {
    if (trace.kind(slice) == SliceKind::range && trace.name(slice) == name && in_measured_step(trace, slice))
      durations.push_back(trace.duration_ns(slice));
  }
  if (durations.empty()) throw RunError("the back end did not time " + name);
  const auto middle = durations.begin() + std::ssize(durations) / 2;
  std::ranges::nth_element(durations, middle);
  return static_cast<double>(std::max<int64_t>(*middle, 1));
}

}  // namespace

Experiment::Experiment(int devices) {
  plan_.devices = devices;
  plan_.events = devices;
  plan_.prologue.resize(devices);
  plan_.phases.push_back({"measure", 1, std::vector<Commands>(devices)});
  for (int device = 0; device < devices; ++device) {
    plan_.threads.push_back({{device}});
    plan_.streams.push_back({"compute", device});
  }
}

Span Experiment::add(int device, Buffer buffer) {
  const Span span{static_cast<BufferId>(plan_.buffers.size()), 0, buffer.count};
  buffer.name = "operand";
  if (buffer.memory == Memory::device) buffer.device = device;
  plan_.buffers.push_back(std::move(buffer));
  plan_.prologue[device].emplace_back(Allocate{span.buffer});
  return span;
}

Span Experiment::random_buffer(int device, int64_t count, Memory memory) {
  const Span span = zero_buffer(device, count, memory);
  const Op fill = RandomFill{.seed = span.buffer, .y = span};
  plan_.prologue[device].push_back(memory == Memory::device
                                       ? Command(Launch{static_cast<StreamId>(device), fill})
                                       : Command(HostTask{"fill", fill}));
  return span;
}

Span Experiment::zero_buffer(int device, int64_t count, Memory memory) {
  return add(device, {.count = count, .memory = memory});
}

Commands Experiment::wait_for(int device) {
  const auto id = static_cast<uint32_t>(device);
  return {Record{id, id}, Synchronize{id}};
}

void Experiment::time(const std::string& name, int device, const Commands& work, int repeats) {
  Commands& step = plan_.phases.front().threads[device];
  const auto append = [&](const Commands& more) { step.insert(step.end(), more.begin(), more.end()); };
  append({BeginRange{name}, BeginRange{issue_range(name)}});
  for (int repeat = 0; repeat < repeats; ++repeat) append(work);
  append({EndRange{}});
  append(wait_for(device));
  append({EndRange{}});
  repeats_[name] = repeats;
}

std::map<std::string, Timing> Experiment::run(Backend& backend, int steps, SessionOptions options) const {
  if (const auto violation = check_plan(plan_))
    throw RunError("a measurement's plan is wrong: " + violation->message);
  NoServices services;
  options.expected_steps = steps + 1;
  const auto session = backend.open(plan_, services, std::move(options));
  session->run(1, SliceKind::warmup_step);
  session->run(steps, SliceKind::step);
  const Trace trace = session->finish();

  std::map<std::string, Timing> timings;
  for (const auto& [name, repeats] : repeats_)
    timings[name] = {median_range_ns(trace, issue_range(name)) / repeats,
                     median_range_ns(trace, name) / repeats};
  return timings;
}

}  // namespace scalescope::engine::doctor
