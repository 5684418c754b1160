#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "reports/analysis/causes/causes.h"
#include "reports/analysis/ledger/tally.h"

namespace scalescope::reports {
namespace {

/// Less than this share of the step in lone work and peer copies is no reason to call a device a hub.
constexpr double min_hub_share = 0.02;

/// The device with the most work that the others lack.
struct Hub {
  size_t device = 0;
  Tally lone;  // When it runs that work.
  std::vector<SliceId> work;
  Portion kernels;  // The same work, for the evidence. It is useful, so it is not charged.
};

using KernelCounts = std::map<NameId, int64_t>;

std::vector<KernelCounts> count_kernels(const Ledger& ledger) {
  return map_in_parallel(ledger.devices().size(), [&](size_t device) {
    KernelCounts counts;
    for (const Segment& segment : ledger.devices()[device].segments) {
      if (segment.bucket == Bucket::compute && segment.end_ns == ledger.trace().end_ns(segment.work))
        ++counts[ledger.trace().name_id(segment.work)];
    }
    return counts;
  });
}

/// Kernels that a device runs more than twice as often as any other does are its lone work.
Hub find_hub(const Ledger& ledger) {
  const std::vector<KernelCounts> counts = count_kernels(ledger);
  std::map<NameId, std::pair<int64_t, int64_t>> top_two;
  for (const KernelCounts& device : counts) {
    for (const auto& [name, count] : device) {
      auto& [first, second] = top_two[name];
      second = std::max(second, std::min(first, count));
      first = std::max(first, count);
    }
  }
  Hub best;
  for (size_t device = 0; device < counts.size(); ++device) {
    const auto is_lone = [&](const auto& count) { return count.second > 2 * top_two[count.first].second; };
    if (std::ranges::none_of(counts[device], is_lone)) continue;
    Hub hub{.device = device};
    for (const Segment& segment : ledger.devices()[device].segments) {
      if (segment.bucket != Bucket::compute) continue;
      const auto count = counts[device].find(ledger.trace().name_id(segment.work));
      if (count == counts[device].end() || !is_lone(*count)) continue;
      hub.lone.add(segment.start_ns, segment.end_ns, segment.duration_ns());
      hub.work.push_back(segment.work);
      hub.kernels.add(ledger, device, segment, segment.duration_ns());
    }
    if (hub.lone.total_ns() > best.lone.total_ns()) best = std::move(hub);
  }
  return best;
}

/// Weights going out from the hub or gradients coming in. Between ranks, broadcasts are ordinary.
bool is_hub_transfer(const Ledger& ledger, const Hub& hub, SliceId work) {
  const Trace& trace = ledger.trace();
  if (trace.track(work).rank != ledger.devices()[hub.device].totals.rank) return false;
  if (trace.kind(work) != SliceKind::collective) return trace.detail(work).copy == CopyKind::peer;
  const std::vector<SliceId>& members = ledger.graph().collective_of(work).members;
  return members.size() > 1 && trace.track(members.front()).rank == trace.track(members.back()).rank &&
         is_rooted(trace.operation(work));
}

bool is_hub_traffic(const Ledger& ledger, const Hub& hub, const Segment& segment) {
  return !segment.idle() && is_hub_transfer(ledger, hub, segment.work);
}

/// The traffic that compute does not hide, summed over the devices.
int64_t exposed_traffic_ns(const Ledger& ledger, const Hub& hub) {
  int64_t sum_ns = 0;
  for (const DeviceLedger& device : ledger.devices()) {
    for (const Segment& each : device.segments) {
      if (is_hub_traffic(ledger, hub, each)) sum_ns += each.duration_ns();
    }
  }
  return sum_ns;
}

void take_waits_for_hub(Charge& charge, const Hub& hub, size_t device, Portion& waits) {
  const Ledger& ledger = charge.ledger();
  const auto awaits_hub = [&](const Segment& each) { return ledger.awaited_device(each) == hub.device; };
  charge.take_from(
      device, [&](const Segment& each) { return each.idle() && awaits_hub(each); }, Charge::everything,
      waits);
  // In a collective, the hub is late by its lone work at most.
  charge.take_from(device, awaits_hub, hub.lone.total_ns(), waits);
  // During the lone work, a wait for a third device of the rank is a wait behind the hub.
  if (ledger.devices()[device].totals.rank != ledger.devices()[hub.device].totals.rank) return;
  const std::span<const Segment> segments = ledger.devices()[device].segments;
  for (size_t index = 0; index < segments.size(); ++index) {
    const Segment& gap = segments[index];
    if (gap.idle() && gap.bucket == Bucket::peer_wait)
      charge.take(device, index, hub.lone.between(gap.start_ns, gap.end_ns), waits);
  }
}

/// For each slice, whether the host is splitting a batch or copying the model there, on behalf of all
/// devices.
std::vector<bool> find_replication(const Trace& trace) {
  std::vector<bool> inside(trace.slice_count());
  if (!trace.mentions(&Meaning::wrapper, Wrapper::data_parallel)) return inside;
  for (SliceId slice = 0; slice < trace.slice_count(); ++slice) {
    const SliceId parent = trace.parent(slice);
    inside[slice] = trace.meaning(slice).has(Topic::replication) || (parent != no_id && inside[parent]);
  }
  return inside;
}

std::string form_of_serial_section(const Trace& trace) {
  if (trace.mentions(&Meaning::wrapper, Wrapper::distributed)) return "lone-work";
  return trace.mentions(&Meaning::wrapper, Wrapper::data_parallel) ? "data-parallel-module"
                                                                   : "parameter-server";
}

Finding detect_serial_section(Charge& charge) {
  const Ledger& ledger = charge.ledger();
  if (std::ranges::count_if(ledger.devices(), &DeviceLedger::worked) < 2) return {};
  const Hub hub = find_hub(ledger);
  const auto serial_ns = static_cast<double>(hub.lone.total_ns() + exposed_traffic_ns(ledger, hub));
  const auto total_ns = static_cast<double>(ledger.devices()[hub.device].totals.total_ns);
  if (!hub.kernels || serial_ns < min_hub_share * total_ns) return {};

  Portion waits;
  for (size_t device = 0; device < ledger.devices().size(); ++device) {
    if (device != hub.device) take_waits_for_hub(charge, hub, device, waits);
  }
  Portion reverse;
  charge.take_from(
      hub.device, [](const Segment& each) { return each.idle() && each.bucket == Bucket::peer_wait; },
      Charge::everything, reverse);
  const Portion behind = charge.take_all([&](const Segment& each) {
    return each.idle() && ledger.awaited_device(each) && is_hub_transfer(ledger, hub, each.blamed);
  });
  const std::vector<bool> replication = find_replication(charge.trace());
  const Portion replicating = charge.take_all([&](const Segment& each) {
    return each.state == DeviceState::unissued && each.blamed != no_id && replication[each.blamed];
  });
  const Portion copies =
      charge.take_all([&](const Segment& each) { return is_hub_traffic(ledger, hub, each); });

  Finding finding{.culprits = {hub.device}, .remedy = {.variant = form_of_serial_section(charge.trace())}};
  cite(finding, hub.kernels, "Only {} runs {}: {} a step of work that the others lack.",
       charge.device_name(hub.device), hub.kernels.top_names(charge.trace()),
       hub.kernels.figure("lone_work_ns"));
  cite(finding, waits, "The others wait {} for it.", waits.figure("peer_wait_ns"));
  cite(finding, reverse, "It waits {} for them.", reverse.figure("own_wait_ns"));
  cite(finding, copies, "Copies to and from it take {} a device.", copies.figure("copy_ns"));
  cite(finding, behind, "Each device idles {} behind the others' copies.", behind.figure("behind_copies_ns"));
  cite(finding, replicating, "Each idles {} while one thread splits the batch and copies the model, in {}.",
       replicating.figure("replication_ns"), replicating.top_names(charge.trace()));
  return finding;
}

/// The lone work still has to be done, at best in equal parts on all devices. Its traffic need not be.
bool share_serial_work(Edit& edit, std::span<const size_t> /*culprits*/) {
  const Ledger& ledger = edit.graph().ledger();
  const auto devices = static_cast<double>(std::ranges::count_if(ledger.devices(), &DeviceLedger::worked));
  const Hub hub = find_hub(ledger);
  // A kernel is listed once for each of its segments.
  for (const SliceId kernel : std::set(hub.work.begin(), hub.work.end()))
    edit.scale_work(kernel, 1 / devices);
  edit.scale_work([&](SliceId work) { return is_hub_transfer(ledger, hub, work); }, 0);
  const std::vector<bool> replication = find_replication(ledger.trace());
  edit.scale_host([&](const Activity& each) { return each.slice != no_id && replication[each.slice]; }, 0);
  return true;
}

Advice serial_section_advice(const AdviceContext& context) {
  const std::string price = "The optimizer's state on every device, and the update repeated on each.";
  if (context.finding.remedy.variant == "data-parallel-module") {
    return with_process_per_gpu(
        context,
        {.variant = "data-parallel-module",
         .change =
             "Replace DataParallel, which copies the model from one GPU and gathers on it in every step, "
             "with DistributedDataParallel.",
         .engine = "--set aggregation=allreduce",
         .price = price + " The loader's batch_size becomes that of one GPU."});
  }
  if (context.finding.remedy.variant == "lone-work") {
    return {.variant = "lone-work",
            .change =
                "The parameters are already replicated. Do the work that one rank does alone less often, or "
                "divide it among all.",
            .pytorch =
                "if rank == 0 and step % 100 == 0:\n"
                "    lone_work()  # such as evaluation, or an average of the weights",
            .price = "What that work produces comes less often."};
  }
  return with_process_per_gpu(
      context,
      {.variant = "parameter-server",
       .change = "Replicate the parameters and all-reduce the gradients, so that each device updates its own "
                 "copy. Fold terms over all weights, such as L2, into that update.",
       .tensorflow =
           "strategy = tf.distribute.MirroredStrategy()  # in place of towers\n"
           "with strategy.scope():\n"
           "    model = build_model()  # with no L2 term in its loss\n"
           "    optimizer = keras.optimizers.SGD(rate, momentum=0.9, weight_decay=2 * l2 / (1 - 0.9))",
       .engine = "--set aggregation=allreduce --set fused_l2=true",
       .price = price + " Keras's weight decay bypasses the momentum, so it is not quite L2."});
}

std::optional<WithheldAdvice> withhold_replication(const AdviceContext& /*context*/, const Advice& /*advice*/,
                                                   Parallelism /*kind*/) {
  return WithheldAdvice{"replicating the parameters"};
}

}  // namespace

constinit const Cause causes::serial_section{
    .name = "serial-section",
    .title = "The devices take turns: one works while the others wait",
    .detect = detect_serial_section,
    .remove = share_serial_work,
    .advise = serial_section_advice,
    .withhold = withhold_replication,
    .needs_culprits = true,
};

}  // namespace scalescope::reports
