#include "reports/scaling.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "reports/schedule.h"
#include "reports/statistics.h"

namespace scalescope::reports {
namespace {

/// With the devices of missing ranks, in proportion.
double working_devices(const Run& run) {
  if (!run.step_ns || run.ledger.empty()) return replicas_of(run);
  const auto working = std::ranges::count_if(
      run.ledger, [](const LedgerRow& row) { return row.buckets_ns[Bucket::unused] < row.total_ns; });
  return run.devices * static_cast<double>(working) / static_cast<double>(run.ledger.size());
}

double relative_margin(const Run& run) {
  return run.step_ns->ci95.high / run.step_ns->mean - 1;
}

}  // namespace

std::optional<double> batch_ratio(const Run& run, const Run& other) {
  if (run.global_batch > 0 && other.global_batch > 0) return distinct_batch(run) / distinct_batch(other);
  if (working_devices(run) == 0 || working_devices(other) == 0) return {};
  return (working_devices(run) / run.copies) / (working_devices(other) / other.copies);
}

Scaling account_for_scaling(const Run& run, const Run& baseline, HeldBatch held) {
  Scaling scaling{.baseline = baseline.label.name,
                  .baseline_devices = baseline.devices,
                  .held = held,
                  .batch_ratio = batch_ratio(run, baseline).value_or(1)};
  const double step_ns = run.step_ns->mean;
  const double baseline_scale = baseline.devices * scaling.batch_ratio;
  scaling.speedup = baseline_scale * baseline.step_ns->mean / step_ns;
  const PerBucket<double> ns = mean_ns_per_step(run);
  const PerBucket<double> baseline_ns = mean_ns_per_step(baseline);
  for (const Bucket bucket : all_buckets) {
    scaling.lost_devices[bucket] =
        (run.devices * ns[bucket] - baseline_scale * baseline_ns[bucket]) / step_ns;
  }
  return scaling;
}

std::optional<Gain> measure_gain(std::span<const RunDigest> fixed, std::span<const RunDigest> unfixed) {
  std::vector<double> ratios;
  std::vector<double> logs;  // Noise multiplies, so the interval is symmetric in logarithms.
  double margin = 0;
  Spread from = Spread::none;
  for (size_t repeat = 0; repeat < std::min(fixed.size(), unfixed.size()); ++repeat) {
    const Run& after = fixed[repeat].run;
    const Run& before = unfixed[repeat].run;
    if (!after.step_ns || !before.step_ns) continue;
    ratios.push_back(batch_ratio(after, before).value_or(1) * before.step_ns->mean / after.step_ns->mean);
    logs.push_back(std::log(ratios.back()));
    if (after.step_ns->ci95.from != Spread::none && before.step_ns->ci95.from != Spread::none) {
      margin = std::hypot(relative_margin(after), relative_margin(before));
      from = Spread::steps;
    }
  }
  if (ratios.empty()) return {};
  if (ratios.size() > 1) {
    margin = margin95(logs);
    from = Spread::repeats;
  }
  const double ratio = median(ratios);
  return Gain{.ratio = ratio, .ci95 = {ratio * std::exp(-margin), ratio * std::exp(margin), from}};
}

}  // namespace scalescope::reports
