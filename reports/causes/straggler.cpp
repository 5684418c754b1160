#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "reports/causes/rules.h"
#include "reports/statistics.h"
#include "support/text.h"

namespace scalescope::reports {
namespace {

/// One step cannot tell a straggler from a profiler that started late, and two hardly can.
constexpr int64_t min_straggler_steps = 3;

constexpr Advice straggler_advice{
    .change =
        "Give all ranks equal work and equally fast input; if only the kernels are slower, check that "
        "device's clocks, temperature and other users.",
    .pytorch = "balance samples by size in the sampler, and give each rank's DataLoader its own cores.",
    .tensorflow = "shard the data set into files of equal cost, and prefetch on every worker.",
    .price = "Balancing by size makes batches less random.",
};

/// What can keep a device from reaching a collective, and how to say so.
constexpr std::array<std::pair<Bucket, std::string_view>, 6> reasons_for_lateness{{
    {Bucket::compute, "in kernels"},
    {Bucket::copy, "copying"},
    {Bucket::input, "waiting for input"},
    {Bucket::host, "waiting for host work"},
    {Bucket::launch, "waiting for launches"},
    {Bucket::unknown, "idle for no recorded reason"},
}};

using StepBuckets = std::vector<PerBucket<double>>;

/// A device's unclaimed time by step. Its peer_wait is only that inside collectives.
StepBuckets unclaimed_by_step(const Charge& charge, size_t device, size_t steps) {
  StepBuckets ns(steps);
  const std::vector<Segment>& segments = charge.ledger().devices()[device].segments;
  for (size_t index = 0; index < segments.size() && segments[index].step < steps; ++index) {
    const Segment& segment = segments[index];
    if (segment.bucket == Bucket::peer_wait && segment.idle()) continue;
    ns[segment.step][segment.bucket] += static_cast<double>(charge.unclaimed_ns(device, index));
  }
  return ns;
}

/// Replaces each device's time by its excess over the median of the other devices.
void subtract_median_of_others(std::vector<StepBuckets>& devices) {
  std::vector<double> sorted(devices.size());
  const size_t middle = (devices.size() - 1) / 2;
  for (size_t step = 0; step < devices.front().size(); ++step) {
    for (const Bucket bucket : all_buckets) {
      std::ranges::transform(devices, sorted.begin(),
                             [&](const auto& device) { return device[step][bucket]; });
      std::ranges::sort(sorted);
      for (StepBuckets& device : devices) {
        double& ns = device[step][bucket];
        ns -= sorted[ns > sorted[middle] ? middle : middle + 1];
      }
    }
  }
}

struct Lateness {
  size_t device = 0;
  double ns = 0;                // Per step, like the excess.
  PerBucket<double> excess_ns;  // Over the other devices.
  std::pair<Bucket, std::string_view> reason;
};

/// A late device is one that waits less than the others do, step after step.
std::optional<Lateness> lateness_of(const Ledger& ledger, size_t device, const StepBuckets& excess) {
  Lateness late{.device = device};
  std::vector<double> late_ns;
  for (const PerBucket<double>& step : excess) {
    late_ns.push_back(-step[Bucket::peer_wait]);
    for (const Bucket each : all_buckets)
      late.excess_ns[each] += step[each] / static_cast<double>(excess.size());
  }
  late.ns = mean(late_ns);
  late.reason =
      std::ranges::max(reasons_for_lateness, {}, [&](auto why) { return late.excess_ns[why.first]; });

  const LedgerRow& row = ledger.devices()[device].totals;
  const double floor_ns = min_finding_share * ns_per_step(row).sum();
  if (row.recorded.collective == 0 || late.ns < floor_ns || late.ns - margin95(late_ns) < floor_ns / 2)
    return {};
  // The same work takes longer on a busier core. That is the machine's noise, not the job's fault.
  const Bucket why = late.reason.first;
  if (ledger.trace().info().source == Source::cpu && why != Bucket::input && why != Bucket::host) return {};
  return late;
}

std::vector<Lateness> find_late_devices(const Charge& charge) {
  const auto devices = charge.ledger().devices();
  int64_t steps = INT64_MAX;
  for (const DeviceLedger& device : devices) steps = std::min(steps, device.totals.steps);
  if (devices.size() < 2 || steps < min_straggler_steps) return {};

  std::vector<StepBuckets> excess(devices.size());
  for (size_t device = 0; device < devices.size(); ++device) {
    excess[device] = unclaimed_by_step(charge, device, static_cast<size_t>(steps));
  }
  subtract_median_of_others(excess);
  std::vector<Lateness> late;
  for (size_t device = 0; device < devices.size(); ++device) {
    if (const auto each = lateness_of(charge.ledger(), device, excess[device])) late.push_back(*each);
  }
  return late;
}

/// Takes what the device spends beyond the others, and returns the part that is its main reason.
Portion take_excess(Charge& charge, const Lateness& late) {
  const auto steps = static_cast<double>(charge.ledger().devices()[late.device].totals.steps);
  Portion main;
  Portion rest;
  for (const auto& reason : reasons_for_lateness) {
    charge.take_from(
        late.device, [&](const Segment& segment) { return segment.bucket == reason.first; },
        std::llround(late.excess_ns[reason.first] * steps), reason == late.reason ? main : rest);
  }
  return main;
}

}  // namespace

Finding find_straggler(Charge& charge) {
  Finding finding{.cause = Cause::straggler};
  for (const Lateness& late : find_late_devices(charge)) {
    finding.culprits.push_back(late.device);
    const Portion excess = take_excess(charge, late);
    cite(finding, excess,
         fmt::format("Collectives start {} a step late on {}, which spends {} more than the others {}.",
                     format_duration(late.ns), charge.device_name(late.device), excess.time(),
                     late.reason.second));
  }
  if (finding.culprits.empty()) return {};
  const Portion waits = charge.take_all([&](const Segment& segment) {
    const std::optional<size_t> awaited = charge.ledger().awaited_device(segment);
    return awaited && std::ranges::binary_search(finding.culprits, *awaited);
  });
  cite(finding, waits, fmt::format("The others wait {} a step.", waits.time()));
  return advised(finding, straggler_advice, charge);
}

}  // namespace scalescope::reports
