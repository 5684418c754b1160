#include "tests/diagnosis/planted_jobs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "engine/backends/sim/simulation.h"
#include "engine/planner/planner.h"
#include "engine/training/memory.h"
#include "scenarios/catalog.h"
#include "scenarios/simulator.h"
#include "scenarios/workload.h"
#include "support/error.h"

namespace scalescope::test {
namespace {

using reports::Cause;

/// Findings begin at 5% of device time. Jobs near that floor have no right answer, so none is drawn there.
constexpr double most_healthy_loss = 0.04;
constexpr double least_fault_cost = 0.10;
constexpr int most_draws = 400;
constexpr engine::SimulatedSteps job_steps{.warmup = 1, .measured = 8};

/// The standard's distributions differ between libraries; its engines do not.
class Draw {
 public:
  explicit Draw(uint64_t seed) : bits_(seed) {}

  size_t below(size_t count) { return bits_() % count; }
  /// Evenly in the logarithm.
  double between(double low, double high) {
    return low * std::pow(high / low, static_cast<double>(bits_() >> 11) / 0x1p53);
  }
  int64_t whole(double low, double high) { return std::llround(between(low, high)); }
  template <class Choice>
  Choice one_of(const std::vector<Choice>& choices) {
    return choices[below(choices.size())];
  }

 private:
  std::mt19937_64 bits_;
};

/// Distinct samples a second; nothing if the job cannot be planned or does not fit.
std::optional<double> throughput_of(const SimulatedJob& job) {
  try {
    const engine::Plan plan = engine::plan_job(scenarios::make_job(job.settings, job.devices)).plan;
    const std::vector<engine::DeviceSpec> devices(static_cast<size_t>(job.devices),
                                                  {"", std::llround(job.hardware.memory_gb * 1e9)});
    if (engine::find_shortfall(plan, {.devices = devices}, 0)) return {};
    return static_cast<double>(plan.global_batch) * 1e9 /
           engine::simulate_step_ns(plan, {job.hardware}, job_steps);
  } catch (const InputError&) {
    return {};
  }
}

SimulatedJob with_only_kernels_costing(SimulatedJob job) {
  Hardware& free = job.hardware = with_faster_links(job.hardware, 1e4);
  free.issue_us = free.launch_latency_us = free.copy_latency_us = 0;
  free.collective_latency_us = free.hop_us = free.network_hop_us = 0;
  free.host_memory_gbs *= 1e4;
  return job;
}

/// Towers and tiny batches can leave the host unable to keep up. That job has a second fault, of unknown
/// size.
bool host_holds_back(SimulatedJob job, double rate) {
  job.hardware.issue_us = 0;
  return rate < (1 - least_fault_cost) * throughput_of(job).value();
}

SimulatedJob draw_job(Draw& draw) {
  SimulatedJob job{.hardware = scenarios::load_hardware(draw.one_of(scenarios::shipped_names("hardware"))),
                   .devices = draw.one_of<int>({2, 2, 3, 4, 4, 8})};
  job.hardware.issue_us = draw.between(3, 30);  // From compiled code to an eager framework.
  const auto model = draw.one_of<std::string>({"resnet50", "resnet101", "vgg16", "inception3", "alexnet",
                                               "resnet20", "resnet32", "unet", "ssd300", "text-cnn"});
  const bool small_images = model == "resnet20" || model == "resnet32" || model == "unet";
  job.settings.set("model", model);
  job.settings.set("batch_per_device", small_images ? draw.whole(128, 1024) : draw.whole(16, 128));
  job.settings.set("optimizer", draw.one_of<std::string>({"sgd", "momentum", "adam"}));
  job.settings.set("bucket_mb", draw.between(10, 50));
  return job;
}

/// A read of the loss costs much only where the host needs its head start, because it barely keeps up.
void make_host_busy(SimulatedJob& job, Draw& draw) {
  const std::optional<double> rate = throughput_of(job);
  if (!rate) return;
  const engine::Plan plan = engine::plan_job(scenarios::make_job(job.settings, job.devices)).plan;
  const double step_us = 1e6 * static_cast<double>(plan.global_batch) / *rate;
  job.hardware.issue_us = draw.between(0.6, 1) * step_us * job.devices / engine::commands_per_step(plan);
}

void slow_down_links(Hardware& hardware, double factor) {
  for (double* gbs :
       {&hardware.bus_gbs, &hardware.cross_group_gbs, &hardware.shared_bus_gbs, &hardware.network_gbs})
    *gbs /= factor;
}

PlantedFault plant_straggler(SimulatedJob& job, Draw& draw) {
  const size_t late = draw.below(static_cast<size_t>(job.devices));
  const size_t way = draw.below(3);
  if (way == 0) {
    job.hardware.slow_device = static_cast<double>(late);
    job.hardware.slow_device_factor = draw.between(1.1, 3);
  } else if (way == 1) {
    job.settings.set("skewed_device", static_cast<int64_t>(late));
    job.settings.set("batch_skew", draw.between(1.2, 3));
  } else {
    job.settings.set("uneven_rank", static_cast<int64_t>(late));
    job.settings.set("uneven_factor", draw.between(10, 400));
  }
  return {Cause::straggler, std::array{"a slow device", "an uneven batch", "a slow loader"}[way], {late}};
}

PlantedFault plant(Cause cause, SimulatedJob& job, Draw& draw) {
  scenarios::Settings& settings = job.settings;
  Hardware& hardware = job.hardware;
  switch (cause) {
    case Cause::unused_device: {
      settings.set("replicas", std::string("first"));
      std::vector<size_t> idle(static_cast<size_t>(job.devices) - 1);
      std::iota(idle.begin(), idle.end(), 1);
      return {cause, "the step goes to one replica", idle};
    }
    case Cause::summary_overhead:
      settings.set("summary_every", draw.one_of<int64_t>({1, 2}));
      hardware.host_binning_ns = draw.between(2, 30);
      return {cause, "histograms of all variables", {0}};
    case Cause::host_parameters:
      settings.set("aggregation", std::string("host"));
      hardware.host_memory_gbs = draw.between(3, 20);
      return {cause, "parameters on the host"};
    case Cause::allocation:
      settings.set("reallocate", true);
      hardware.allocation_us = draw.between(100, 5000);
      return {cause, "activations allocated in each step"};
    case Cause::straggler: return plant_straggler(job, draw);
    case Cause::input_bound:
      settings.set("data_format", std::string("jpeg"));
      settings.set("source_size", draw.whole(128, 1024));
      settings.set("loader_workers", draw.one_of<int64_t>({0, 1, 2}));
      return {cause, "JPEG decoding with few workers"};
    case Cause::serial_section:
      settings.set("aggregation", std::string("tower"));
      settings.set("l2", draw.one_of<double>({0, 1e-4}));
      return {cause, "towers", {0}};
    case Cause::serialized_replicas:
      settings.set("replicas", std::string("serial"));
      return {cause, "replicas in turn"};
    case Cause::host_sync:
      settings.set("read_loss_every", int64_t{1});
      return {cause, "the loss is read each step"};
    case Cause::small_collectives:
      hardware.hop_us *= draw.between(2, 100);
      if (draw.below(2) == 0) {
        settings.set("sync_batch_norm", true);
        return {cause, "synchronized batch norm"};
      }
      settings.set("bucket_mb", 0.0);
      settings.set("overlap", false);
      return {cause, "an all-reduce for each layer"};
    case Cause::slow_copies:
      settings.set("pinned_input", false);
      hardware.pageable_gbs = draw.between(0.5, 6);
      return {cause, "pageable batches"};
    case Cause::launch_bound: hardware.issue_us *= draw.between(3, 100); return {cause, "a slow host"};
    case Cause::small_batch:
      settings.set("batch_per_device", draw.whole(1, 8));
      return {cause, "a few samples each"};
    case Cause::exposed_communication:
      slow_down_links(hardware, draw.between(2, 100));
      settings.set("overlap", draw.below(2) == 0);
      return {cause, "a slow link"};
    default:
      settings.set("data_sharding", std::string("duplicated"));
      return {Cause::duplicated_data, "no sharding"};
  }
}

/// Every cause but `fewer-updates`, which costs no time.
Cause cause_number(size_t turn) {
  return static_cast<Cause>(turn % static_cast<size_t>(Cause::fewer_updates));
}

/// Two faults are independent only if neither changes which thread drives which device, or the batch.
bool can_be_second(Cause cause) {
  return cause != Cause::unused_device && cause != Cause::serial_section && cause != Cause::host_parameters &&
         cause != Cause::serialized_replicas && cause != Cause::small_batch;
}

std::vector<Cause> causes_of(size_t index, Draw& draw) {
  const size_t place = index % 8;
  if (place < 2) return {};
  if (place < 7) return {cause_number(index / 8 * 5 + place - 2)};
  std::vector<Cause> causes;
  while (causes.size() < 2) {
    const Cause cause = cause_number(draw.below(reports::cause_count));
    if (can_be_second(cause) && std::ranges::count(causes, cause) == 0) causes.push_back(cause);
  }
  return causes;
}

std::optional<PlantedJob> try_to_plant(const std::vector<Cause>& causes, Draw& draw) {
  SimulatedJob healthy = draw_job(draw);
  if (std::ranges::count(causes, Cause::host_sync) > 0) make_host_busy(healthy, draw);
  const std::optional<double> rate = throughput_of(healthy);
  if (!rate) return {};
  PlantedJob planted{healthy, healthy};
  for (const Cause cause : causes) {
    SimulatedJob alone = healthy;
    Draw same = draw;
    PlantedFault fault = plant(cause, alone, same);
    plant(cause, planted.job, draw);
    const double faulty_rate = throughput_of(alone).value_or(*rate);
    fault.cost = 1 - faulty_rate / *rate;
    if (fault.cost < least_fault_cost) return {};
    const bool host_is_incidental = cause == Cause::serial_section || cause == Cause::small_batch;
    if (host_is_incidental && host_holds_back(alone, faulty_rate)) return {};
    planted.faults.push_back(std::move(fault));
  }
  if (*rate < (1 - most_healthy_loss) * throughput_of(with_only_kernels_costing(healthy)).value()) return {};
  if (causes.size() > 1 && !throughput_of(planted.job)) return {};
  std::ranges::sort(planted.faults, std::greater(), &PlantedFault::cost);
  return planted;
}

}  // namespace

std::string PlantedJob::describe() const {
  std::string text = fmt::format("{}, batch {}, on {} x {}", job.settings.text("model"), job.settings.batch(),
                                 job.devices, job.hardware.name);
  for (const PlantedFault& fault : faults) text += fmt::format("; {} ({:.0f}%)", fault.how, 100 * fault.cost);
  return text;
}

PlantedJob plant_job(uint64_t seed, size_t index) {
  Draw draw(seed * 1'000'003 + index);
  const std::vector<Cause> causes = causes_of(index, draw);
  for (int attempt = 0; attempt < most_draws; ++attempt) {
    if (std::optional<PlantedJob> planted = try_to_plant(causes, draw)) return std::move(*planted);
  }
  throw RunError(fmt::format("no job was found in which {} costs enough",
                             causes.empty() ? "nothing" : name_of(causes.front())));
}

Trace simulate_job(const SimulatedJob& job) {
  return engine::simulate(engine::plan_job(scenarios::make_job(job.settings, job.devices)).plan,
                          {job.hardware}, job_steps);
}

}  // namespace scalescope::test
