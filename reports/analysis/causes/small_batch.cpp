#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <vector>

#include "reports/analysis/causes/causes.h"
#include "reports/analysis/causes/shared/memory.h"
#include "reports/model/phrases.h"
#include "support/resources/bulk.h"
#include "support/sorting.h"
#include "support/statistics.h"

namespace scalescope::reports {
namespace {

/// Per-sample work dominates unless the fixed cost is at least this fraction of it.
constexpr double min_fixed_to_work = 0.25;
/// Kernels leave at least this share of the multiprocessors empty in a device that is underfilled.
constexpr double min_empty_share = 0.5;
/// A batch this many times as large is another recipe, whatever the timings say.
constexpr int64_t max_batch_growth = 16;
/// The advised batch leaves fixed costs at most this fraction of the per-sample work.
constexpr double wanted_overhead = 0.125;

/// The share of a device's multiprocessors that stays empty while kernels run, times how long they run, per
/// step. Kernels on several streams fill it together.
double empty_ns_per_step(const Ledger& ledger, size_t device,
                         BulkVector<std::pair<int64_t, int64_t>>& changes) {
  const DeviceLedger& each = ledger.devices()[device];
  sort_by_merging_runs(std::span(changes), std::less());
  double empty_ns = 0;
  int64_t blocks = 0;
  int64_t since_ns = 0;
  for (const auto& [time_ns, more_blocks] : changes) {
    if (blocks > 0 && blocks < each.multiprocessors)
      empty_ns +=
          static_cast<double>(time_ns - since_ns) * (1 - static_cast<double>(blocks) / each.multiprocessors);
    blocks += more_blocks;
    since_ns = time_ns;
  }
  return empty_ns / static_cast<double>(each.totals.steps);
}

/// That time, summed over the devices. A kernel of unknown size fills its device.
double jointly_empty_ns(const Ledger& ledger) {
  const Trace& trace = ledger.trace();
  const std::vector<double> by_device = map_in_parallel(ledger.devices().size(), [&](size_t device) {
    BulkVector<std::pair<int64_t, int64_t>> changes;  // A time, and the blocks added.
    for (const SliceId work : ledger.devices()[device].work_in(trace)) {
      if (trace.kind(work) != SliceKind::kernel || !ledger.in_steps(work)) continue;
      const int64_t blocks = trace.blocks(work) > 0 ? int64_t{trace.blocks(work)} : int64_t{INT32_MAX};
      changes.insert(changes.end(), {{trace.start_ns(work), blocks}, {trace.end_ns(work), -blocks}});
    }
    return empty_ns_per_step(ledger, device, changes);
  });
  return std::accumulate(by_device.begin(), by_device.end(), 0.0);
}

/// Measures from grid sizes how much of the multiprocessors the kernels leave empty. It charges nothing yet,
/// since a run at another batch would be better evidence.
Finding detect_empty_multiprocessors(Charge& charge) {
  const Ledger& ledger = charge.ledger();
  const Portion empty = measure_segments(ledger, [&](const Segment& each) -> int64_t {
    if (each.bucket != Bucket::compute) return 0;
    const int64_t blocks = ledger.trace().blocks(each.work);
    const int32_t multiprocessors = ledger.devices()[ledger.device_of(each.work)].multiprocessors;
    if (blocks == 0 || blocks >= multiprocessors) return 0;
    return std::llround((1 - static_cast<double>(blocks) / multiprocessors) *
                        static_cast<double>(each.duration_ns()));
  });
  double compute_ns = 0;
  for (const DeviceLedger& device : ledger.devices())
    compute_ns += ns_per_step(device.totals)[Bucket::compute];
  if (!empty || empty.sum_ns() / compute_ns < min_empty_share) return {};
  // Each kernel alone gives only an upper bound, but a cheap one.
  const double share = std::min(empty.sum_ns(), jointly_empty_ns(ledger)) / compute_ns;
  if (share < min_empty_share) return {};
  Finding finding;
  cite(finding, empty, "Kernels have too few blocks: they leave {} of the multiprocessors empty.",
       Figure("empty_share", share));
  return finding;
}

std::optional<Finding> from_grid_sizes(RunAmongOthers& job, Finding finding) {
  if (finding.evidence.empty()) return {};
  const double empty_ns = job.unclaimed_ns[Bucket::compute] * figure_of(finding, "empty_share");
  job.unclaimed_ns[Bucket::compute] -= empty_ns;
  charge_every_device(finding, job.run, empty_ns);
  return finding;
}

double batch_per_device(const Run& run) {
  return static_cast<double>(run.global_batch) / run.devices;
}

/// A device's compute time per step, as a line in its batch.
struct CostLine {
  double fixed_ns = 0;
  double sample_ns = 0;
  double other_ns = 0;  // What the run on the fewest devices spends outside kernels.
  int32_t fewest_devices = 0;
};

std::optional<CostLine> fit_line(const std::vector<const Run*>& runs) {
  std::vector<double> batches;
  std::vector<double> compute_ns;
  for (const Run* run : runs) {
    batches.push_back(batch_per_device(*run));
    compute_ns.push_back(mean_ns_per_step(*run)[Bucket::compute]);
  }
  if (std::ranges::min(batches) == std::ranges::max(batches)) return {};
  double covariance = 0;
  double variance = 0;
  for (size_t index = 0; index < runs.size(); ++index) {
    const double offset = batches[index] - mean(batches);
    covariance += offset * compute_ns[index];
    variance += offset * offset;
  }
  // Where the fixed cost is nearly all, noise can tilt the line downwards.
  const double sample_ns = std::max(covariance / variance, 0.0);
  const Run& fewest = *std::ranges::min(runs, {}, &Run::devices);
  const PerBucket<double> ns = mean_ns_per_step(fewest);
  return CostLine{.fixed_ns = mean(compute_ns) - sample_ns * mean(batches),
                  .sample_ns = sample_ns,
                  .other_ns = ns.sum() - ns[Bucket::compute],
                  .fewest_devices = fewest.devices};
}

/// Prefers runs on one device count, the smallest: devices that run side by side slow each other down.
std::optional<CostLine> fit_cost(const RunAmongOthers& job) {
  std::vector<const Run*> all{&job.run};
  for (const Run* sibling : job.siblings) {
    if (sibling->global_batch > 0 && sibling->step_ns) all.push_back(sibling);
  }
  std::map<int32_t, std::vector<const Run*>> by_devices;
  for (const Run* run : all) by_devices[run->devices].push_back(run);
  for (const auto& [devices, runs] : by_devices) {
    if (const auto line = fit_line(runs)) return line;
  }
  return fit_line(all);
}

/// N devices save (1 - 1/N) of the per-sample work, and add what this run takes beyond the line.
void say_break_even(Finding& finding, const Run& run, const CostLine& line, double exchange_ns) {
  const Figure devices("devices", run.devices, device_noun(run.source));
  const double alone_ns = line.fixed_ns + line.sample_ns * batch_per_device(run) + line.other_ns;
  const double added_ns = std::max(run.step_ns->mean - alone_ns, exchange_ns);
  const double saved_ns = line.sample_ns * (1 - 1.0 / run.devices);
  if (saved_ns < 1) {
    say(finding, "No batch that was measured makes {} faster than one.", devices);
    return;
  }
  const auto batch = std::max<int64_t>(static_cast<int64_t>(added_ns / saved_ns) + 1, run.devices);
  say(finding, "Using {} adds {} to a step, which pays from a global batch of {}.", devices,
      Figure("added_ns", added_ns), Figure("break_even_batch", batch));
}

std::optional<Finding> from_fixed_cost(RunAmongOthers& job, const CostLine& line) {
  Run& run = job.run;
  const double work_ns = line.sample_ns * batch_per_device(run);
  if (line.fixed_ns <= min_fixed_to_work * work_ns) return {};
  const double fixed_ns = std::min(line.fixed_ns, job.unclaimed_ns[Bucket::compute]);
  job.unclaimed_ns[Bucket::compute] -= fixed_ns;
  // The exchange is one of the step's fixed costs, so this finding takes over the one for it.
  const Finding exchange = take_finding(run, causes::exposed_communication.name);
  const double exchange_ns = figure_of(exchange, "exposed_ns");

  Finding finding;
  charge_every_device(finding, run, fixed_ns + exchange_ns);
  allow_for_late_rank(finding, fixed_ns + exchange_ns, figure_of(exchange, "maybe_waiting_ns"));
  say(finding, "Fitted over batch sizes, a step's kernels cost {} fixed and {} per sample.",
      Figure("fixed_ns", line.fixed_ns), Figure("per_sample_ns", line.sample_ns));
  if (exchange_ns > 0) {
    cite(finding, exchange.evidence.front().place,
         "The gradient exchange takes {}, against {} of work for a batch of {:g} per device.",
         Figure("exposed_ns", exchange_ns), Figure("work_ns", work_ns),
         Figure("batch_per_device", batch_per_device(run)));
  }
  if (run.devices > 1 && line.fewest_devices == 1) say_break_even(finding, run, line, exchange_ns);
  return finding;
}

std::optional<Finding> compare_batches(RunAmongOthers& job, const Finding& detected) {
  // A measured line outweighs a guess from grid sizes, also when it clears the run.
  const std::optional<CostLine> line =
      job.run.global_batch > 0 && job.run.step_ns ? fit_cost(job) : std::nullopt;
  return line ? from_fixed_cost(job, *line) : from_grid_sizes(job, detected);
}

int64_t wanted_growth(const AdviceContext& context) {
  const double needed = std::min((context.slowdown() - 1) / wanted_overhead, double{max_batch_growth});
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max(std::ceil(needed), 2.0))));
}

std::string batch_phrase(const AdviceContext& context, int64_t growth) {
  const int64_t batch = context.batch_per_device();
  return batch > 0 ? fmt::format("from {} to {}", batch, grown(batch, growth))
                   : fmt::format("{} times", growth);
}

Advice small_batch_advice(const AdviceContext& context) {
  const int64_t wanted = wanted_growth(context);
  const std::optional<int64_t> fitting = batch_growth_that_fits(context.run, wanted);
  const int64_t growth = fitting.value_or(1);
  Advice advice =
      growth == wanted ? batch_code(context, growth) : accumulation_code(context, wanted / growth, growth);
  if (!fitting) {
    advice.variant = "memory-unknown";
    advice.change = fmt::format(
        "Raise the batch per device {} if that fits: device memory is unknown. Accumulating {} "
        "batches takes no more memory, but spreads only the update and the exchange.",
        batch_phrase(context, wanted), wanted);
  } else if (growth == wanted) {
    advice.variant = "larger-batch";
    advice.change =
        fmt::format("Raise the batch per device {}, which fits: it needs at most {} times the peak of {}.",
                    batch_phrase(context, growth), growth, memory_phrase(context.run));
  } else {
    advice.variant = "accumulate";
    advice.change = fmt::format(
        "With a peak of {}, {}ccumulate {} batches for each update, which spreads the update and the "
        "exchange.",
        memory_phrase(context.run),
        growth > 1 ? fmt::format("raise the batch per device only {}. Then a", batch_phrase(context, growth))
                   : "twice the batch may not fit. A",
        wanted / growth);
  }
  if (context.run.devices > 1) advice.change += " Otherwise use fewer devices.";
  advice.price =
      fmt::format("{} times fewer updates in an epoch, so the learning rate may need tuning.", wanted);
  return advice;
}

std::optional<WithheldAdvice> withhold_accumulation(const AdviceContext& /*context*/, const Advice& advice,
                                                    Parallelism kind) {
  if (!shares_samples(kind) && (kind != Parallelism::sharded || advice.variant == "larger-batch")) return {};
  return WithheldAdvice{"a batch per device, and accumulating without an exchange",
                        "Give each device more to do, as far as its memory allows."};
}

}  // namespace

constinit const Cause causes::small_batch{
    .name = "small-batch",
    .title = "The batch is too small for this many devices",
    .detect = detect_empty_multiprocessors,
    .compare = compare_batches,
    .advise = small_batch_advice,
    .withhold = withhold_accumulation,
};

}  // namespace scalescope::reports
