#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "reports/analysis/causes/causes.h"
#include "reports/analysis/causes/shared/locate.h"
#include "reports/analysis/replay/levelling.h"
#include "support/statistics.h"

namespace scalescope::reports {
namespace {

/// One step cannot tell a straggler from a profiler that started late, and two hardly can.
constexpr size_t min_straggler_steps = 3;
/// But with this many collectives they can be cut into parts that stand for steps: a late start shows in only
/// one.
constexpr int64_t min_collectives_to_cut = 32;
constexpr size_t parts_of_few_steps = 8;
/// No core is this many times as slow as another, so such code is the late rank's alone.
constexpr double lone_code_factor = 4;
/// A late rank that takes in this much more than its peers has more work, and no slower core.
constexpr double more_input_factor = 1.1;

/// What can keep a device from reaching a collective, and how to say so.
constexpr std::array<std::pair<Bucket, std::string_view>, 6> reasons_for_lateness{{
    {Bucket::compute, "computing"},
    {Bucket::copy, "copying"},
    {Bucket::input, "waiting for input"},
    {Bucket::host, "waiting for host work"},
    {Bucket::launch, "waiting for launches"},
    {Bucket::unknown, "idle for no recorded reason"},
}};

/// A device's unclaimed time. Of its waiting, only that inside collectives counts.
struct DeviceTimes {
  PerBucket<double> mean_ns;     // Per step.
  std::vector<double> waits_ns;  // Per step, as each step or part has it.
};

DeviceTimes times_of(const Charge& charge, size_t device, const CommonSteps& steps) {
  const bool cut = steps.count < min_straggler_steps;
  const size_t first = steps.first[device];
  DeviceTimes times{.waits_ns = std::vector<double>(cut ? parts_of_few_steps : steps.count)};
  const auto samples_per_step = static_cast<double>(times.waits_ns.size()) / static_cast<double>(steps.count);
  // All devices cut at the same moments, and a wait counts where it ends.
  const auto bounds_ns =
      std::span(charge.ledger().devices()[0].step_bounds_ns).subspan(steps.first[0], steps.count + 1);
  const int64_t part_ns = (bounds_ns.back() - bounds_ns.front()) / std::ssize(times.waits_ns) + 1;
  const auto sample_of = [&](const Segment& wait) -> size_t {
    if (!cut) return wait.step - first;
    return (std::clamp(charge.trace().start_ns(wait.blamed), bounds_ns.front(), bounds_ns.back()) -
            bounds_ns.front()) /
           part_ns;
  };
  const std::span<const Segment> segments = charge.ledger().devices()[device].segments;
  for (size_t index = 0; index < segments.size() && segments[index].step < first + steps.count; ++index) {
    const Segment& segment = segments[index];
    if (segment.step < first || (segment.bucket == Bucket::peer_wait && segment.idle())) continue;
    const auto ns = static_cast<double>(charge.unclaimed_ns(device, index));
    times.mean_ns[segment.bucket] += ns / static_cast<double>(steps.count);
    if (segment.bucket == Bucket::peer_wait) times.waits_ns[sample_of(segment)] += ns * samples_per_step;
  }
  return times;
}

/// Leaves each device's excess over the others: over their median for the whole run, so that ranks which
/// are late in turn cancel, and over their mean for single steps.
void subtract_the_others(std::vector<DeviceTimes>& devices) {
  std::vector<double> sorted(devices.size());
  const size_t middle = (devices.size() - 1) / 2;
  for (const Bucket bucket : all_buckets) {
    std::ranges::transform(devices, sorted.begin(),
                           [&](const DeviceTimes& each) { return each.mean_ns[bucket]; });
    std::ranges::sort(sorted);
    for (DeviceTimes& device : devices) {
      double& ns = device.mean_ns[bucket];
      ns -= sorted[ns > sorted[middle] ? middle : middle + 1];
    }
  }
  const auto others = static_cast<double>(devices.size() - 1);
  for (size_t step = 0; step < devices.front().waits_ns.size(); ++step) {
    double sum_ns = 0;
    for (const DeviceTimes& device : devices) sum_ns += device.waits_ns[step];
    for (DeviceTimes& device : devices) device.waits_ns[step] -= (sum_ns - device.waits_ns[step]) / others;
  }
}

struct Lateness {
  size_t device = 0;
  double ns = 0;                // Per step, like the excess.
  PerBucket<double> excess_ns;  // Over the other devices.
  std::pair<Bucket, std::string_view> reason;
  std::set<NameId> lone_code;  // On a CPU, what only this rank computes, if that is why it is late.
};

/// What each rank with no GPU computes in a step: by the user's line or else the operator, and on what input.
class CpuWork {
 public:
  explicit CpuWork(const Ledger& ledger)
      : trace_(ledger.trace()),
        users_code_(trace_),
        code_ns_(ledger.devices().size()),
        input_bytes_(code_ns_.size()) {
    if (!trace_.info().threads_are_devices) return;
    for (SliceId work = 0; work < trace_.slice_count(); ++work) {
      if (trace_.kind(work) != SliceKind::kernel || !ledger.in_steps(work)) continue;
      const size_t device = ledger.device_of(work);
      const auto steps = static_cast<double>(ledger.devices()[device].totals.steps);
      code_ns_[device][code_of(work)] += static_cast<double>(trace_.duration_ns(work)) / steps;
      input_bytes_[device] += static_cast<double>(std::max<int64_t>(trace_.detail(work).bytes, 0)) / steps;
    }
  }

  NameId code_of(SliceId kernel) const {
    const SliceId line = users_code_.around(trace_.launch(kernel));
    return trace_.name_id(line == no_id ? kernel : line);
  }

  /// Empty unless it makes up half of the excess.
  std::set<NameId> lone_code(size_t device, std::span<const size_t> peers, double excess_ns) const {
    std::set<NameId> lone;
    double lone_ns = 0;
    for (const auto& [code, ns] : code_ns_[device]) {
      const double usual_ns = usual(device, peers, [&, name = code](size_t peer) {
        return code_ns_[peer].contains(name) ? code_ns_[peer].at(name) : 0.0;
      });
      if (ns <= lone_code_factor * usual_ns) continue;
      lone.insert(code);
      lone_ns += ns - usual_ns;
    }
    return 2 * lone_ns > excess_ns ? lone : std::set<NameId>();
  }

  bool has_more_input(size_t device, std::span<const size_t> peers) const {
    return input_bytes_[device] >
           more_input_factor * usual(device, peers, [&](size_t peer) { return input_bytes_[peer]; });
  }

 private:
  static double usual(size_t device, std::span<const size_t> peers, const auto& value_of) {
    std::vector<double> values;
    values.reserve(peers.size());
    for (const size_t peer : peers) {
      if (peer != device) values.push_back(value_of(peer));
    }
    return median(values);
  }

  const Trace& trace_;
  UsersCode users_code_;
  std::vector<std::map<NameId, double>> code_ns_;
  std::vector<double> input_bytes_;
};

/// A late device is one that waits less than the others do, step after step.
std::optional<Lateness> lateness_of(const Ledger& ledger, size_t device, const DeviceTimes& excess) {
  const LedgerRow& row = ledger.devices()[device].totals;
  const double floor_ns = min_finding_share * ns_per_step(row).sum();
  const double late_ns = -excess.mean_ns[Bucket::peer_wait];
  if (row.recorded.collective == 0 || late_ns < floor_ns) return {};
  if (late_ns - margin95(excess.waits_ns) < floor_ns / 2) return {};

  const auto reason =
      std::ranges::max(reasons_for_lateness, {}, [&](auto why) { return excess.mean_ns[why.first]; });
  return Lateness{device, late_ns, excess.mean_ns, reason};
}

/// The same work takes longer on a busier core. That is the machine's noise, not the job's fault, so on a CPU
/// the late rank must be seen to do more than its peers.
bool is_beyond_noise(const Trace& trace, const CpuWork& work, std::span<const size_t> peers, Lateness& late) {
  const Bucket reason = late.reason.first;
  if (!trace.info().devices_share_cores || reason == Bucket::input || reason == Bucket::host) return true;
  if (!trace.info().threads_are_devices) return false;
  if (reason != Bucket::compute || work.has_more_input(late.device, peers)) return true;
  late.lone_code = work.lone_code(late.device, peers, late.excess_ns[reason]);
  return !late.lone_code.empty();
}

/// A device is compared only with its peers. The result is sorted by device.
std::vector<Lateness> find_late_devices(const Charge& charge, const Stages& stages, const CpuWork& work) {
  const Ledger& ledger = charge.ledger();
  const CommonSteps steps = find_common_steps(ledger);
  const bool can_cut = std::ranges::all_of(ledger.devices(), [](const DeviceLedger& each) {
    return each.totals.recorded.collective >= min_collectives_to_cut;
  });
  if (steps.count < (can_cut ? 1 : min_straggler_steps)) return {};

  std::vector<Lateness> late;
  for (const std::vector<size_t>& peers : stages.peers) {
    if (peers.size() < 2) continue;
    std::vector<DeviceTimes> excess =
        map_in_parallel(peers.size(), [&](size_t peer) { return times_of(charge, peers[peer], steps); });
    subtract_the_others(excess);
    for (size_t peer = 0; peer < peers.size(); ++peer) {
      std::optional<Lateness> each = lateness_of(ledger, peers[peer], excess[peer]);
      if (each && is_beyond_noise(ledger.trace(), work, peers, *each)) late.push_back(std::move(*each));
    }
  }
  std::ranges::sort(late, {}, &Lateness::device);
  return late;
}

/// In a pipeline the delay passes from stage to stage, and then to the other replicas, so every other device
/// waits as much longer, whomever it waits for. The rest of its waiting is the bubble.
Portion take_waits_in_pipeline(Charge& charge, std::span<const Lateness> late) {
  const double worst_ns = std::ranges::max(late, {}, &Lateness::ns).ns;
  Portion waits;
  for (size_t device = 0; device < charge.ledger().devices().size(); ++device) {
    const auto own = std::ranges::find(late, device, &Lateness::device);
    const auto steps = static_cast<double>(charge.ledger().devices()[device].totals.steps);
    int64_t limit_ns = std::llround((worst_ns - (own == late.end() ? 0 : own->ns)) * steps);
    // Waits in collectives come first: none of those between replicas is bubble.
    for (const bool transfers : {false, true}) {
      const auto fits = [&](const Segment& each) {
        return each.bucket == Bucket::peer_wait &&
               (each.idle() || is_point_to_point(charge.trace().operation(each.work))) == transfers;
      };
      limit_ns -= charge.take_from(device, fits, limit_ns, waits);
    }
  }
  return waits;
}

/// Takes what the device spends beyond the others, and returns the part that is its main reason.
Portion take_excess(Charge& charge, const CpuWork& work, const Lateness& late) {
  const auto steps = static_cast<double>(charge.ledger().devices()[late.device].totals.steps);
  Portion main;
  Portion rest;
  for (const auto& reason : reasons_for_lateness) {
    const bool any_code = reason.first != Bucket::compute || late.lone_code.empty();
    const auto fits = [&](const Segment& segment) {
      return segment.bucket == reason.first &&
             (any_code || late.lone_code.contains(work.code_of(segment.work)));
    };
    charge.take_from(late.device, fits, std::llround(late.excess_ns[reason.first] * steps),
                     reason == late.reason ? main : rest);
  }
  return main;
}

Finding detect_straggler(Charge& charge) {
  Finding finding;
  const Stages& stages = charge.stages();
  const CpuWork work(charge.ledger());
  const std::vector<Lateness> all_late = find_late_devices(charge, stages, work);
  for (const Lateness& late : all_late) {
    finding.culprits.push_back(late.device);
    const Portion excess = take_excess(charge, work, late);
    // The figures of a second culprit are late_2_ns and so on.
    const std::string unit =
        finding.culprits.size() == 1 ? "_ns" : fmt::format("_{}_ns", finding.culprits.size());
    cite(finding, excess,
         "Collectives start {} a step late on {}. It is {} for {} longer than the others are.",
         Figure("late" + unit, late.ns), charge.device_name(late.device), late.reason.second,
         excess.figure(fmt::format("excess_{}{}", name_of(late.reason.first), unit)));
    if (late.reason.first != Bucket::compute && late.reason.first != Bucket::launch && excess &&
        excess.longest_slice != no_id && charge.trace().kind(excess.longest_slice) != SliceKind::step)
      say(finding, "That time lies in {}.", excess.top_names(charge.trace()));
  }
  if (finding.culprits.empty()) return {};
  if (!all_late.front().lone_code.empty()) {
    say(finding, "It computes in code that its peers hardly run.");
    finding.remedy.variant = "lone-code";
  }
  const auto awaits_culprit = [&](const Segment& segment) {
    const std::optional<size_t> awaited = charge.ledger().awaited_device(segment);
    return awaited && std::ranges::binary_search(finding.culprits, *awaited);
  };
  const Portion waits =
      stages.is_pipeline() ? take_waits_in_pipeline(charge, all_late) : charge.take_all(awaits_culprit);
  cite(finding, waits, "Each device that waits for it does so for {} a step.", waits.figure("peer_wait_ns"));
  return finding;
}

bool remove_straggler(Edit& edit, std::span<const size_t> culprits) {
  level_devices(edit, culprits);
  return true;
}

/// The bucket in which the late device spends the most beyond the average device, and its step over the
/// step without that excess.
std::pair<Bucket, double> lateness_in(const AdviceContext& context) {
  if (context.finding.culprits.empty() || context.run.ledger.size() < 2) return {Bucket::compute, 1};
  const PerBucket<double> late = ns_per_step(context.run.ledger[context.finding.culprits.front()]);
  const PerBucket<double> average = mean_ns_per_step(context.run);
  const Bucket bucket =
      std::ranges::max({Bucket::compute, Bucket::input, Bucket::host, Bucket::launch, Bucket::unknown}, {},
                       [&](Bucket each) { return late[each] - average[each]; });
  return {bucket, late.sum() / std::max(late.sum() - late[bucket], late.sum() / 1000)};
}

Advice straggler_advice(const AdviceContext& context) {
  const auto [bucket, slowdown] = lateness_in(context);
  if (bucket == Bucket::input) {
    Advice advice = loader_advice(context, slowdown);
    advice.variant = "slow-input";
    advice.change =
        "Give the late rank's loader more workers or cores of its own, and shard the data by cost.";
    return advice;
  }
  if (bucket == Bucket::compute && context.finding.remedy.variant != "lone-code") {
    const bool on_gpus = context.run.source != Source::cpu;
    const std::string check =
        on_gpus ? "# Slow device: nvidia-smi -q -d CLOCK,TEMPERATURE,PERFORMANCE. Uneven work:\n" : "";
    return {
        .variant = "slow-kernels",
        .change = fmt::format(
            "Give all ranks equal work: the same batch, of samples of like size.{}",
            on_gpus ? " If they have that, check the late device's clocks, temperature and other users."
                    : ""),
        .pytorch = check +
                   "order = sorted(range(len(dataset)), key=length_of)  # shuffle whole batches afterwards\n"
                   "order = order[:len(order) // world_size * world_size]  # or the ranks' steps differ\n"
                   "dataset = torch.utils.data.Subset(dataset, order[rank::world_size])",
        .tensorflow =
            check + "dataset = dataset.bucket_by_sequence_length(length_of, [64, 256], [batch_size] * 3)",
        .engine = "--set batch_skew=1",
        .price = "Batches of like size are less random."};
  }
  if (bucket != Bucket::launch) {
    return in_background(
        {.variant = "lone-code",
         .change = "Only the late rank spends that time on its host. Take that code out of the step, run it "
                   "less often, or hand it to a thread.",
         .engine = "--set background_summaries=true"});
  }
  return {.variant = "slow-host",
          .change = "The late rank issues its work more slowly. Give each process cores of its own.",
          .pytorch =
              "cores = sorted(os.sched_getaffinity(0))  # at the start of each process\n"
              "local, count = int(os.environ[\"LOCAL_RANK\"]), int(os.environ[\"LOCAL_WORLD_SIZE\"])\n"
              "share = max(len(cores) // count, 1)\n"
              "os.sched_setaffinity(0, cores[local * share:][:share] or cores)",
          .tensorflow = "os.environ[\"TF_GPU_THREAD_MODE\"] = \"gpu_private\"  # before any GPU is used",
          .engine = "--set graph=true",
          .price = "A process can no longer borrow the idle cores of another."};
}

std::optional<WithheldAdvice> withhold_even_batches(const AdviceContext& /*context*/, const Advice& advice,
                                                    Parallelism kind) {
  if (kind == Parallelism::sharded || advice.variant != "slow-kernels") return {};
  return WithheldAdvice{"evening out the batches"};
}

}  // namespace

constinit const Cause causes::straggler{
    .name = "straggler",
    .title = "A late device keeps the others waiting",
    .detect = detect_straggler,
    .remove = remove_straggler,
    .advise = straggler_advice,
    .withhold = withhold_even_batches,
    .needs_culprits = true,
    .must_gain = true,
};

}  // namespace scalescope::reports
