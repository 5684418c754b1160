#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>

#include "reports/analysis/causes/causes.h"
#include "reports/analysis/causes/shared/layouts.h"
#include "reports/analysis/topology/rounds.h"

namespace scalescope::reports {
namespace {

/// An exchange is overlapped if at least this share of the compute has a collective beside it.
constexpr double min_overlapped_share = 0.1;

/// Traffic with less of the exposed time than this gets no sentence, and no more than a few do.
constexpr double min_cited_share = 0.05;
constexpr size_t max_cited = 4;

struct OperationWords {
  std::string_view plural;
  std::string_view figure;  // How its figures' names begin.
};

OperationWords words_for(CollectiveOp operation) {
  switch (operation) {
    case CollectiveOp::all_reduce: return {"All-reduces", "all_reduce_"};
    case CollectiveOp::reduce_scatter: return {"Reduce-scatters", "reduce_scatter_"};
    case CollectiveOp::all_gather: return {"All-gathers", "all_gather_"};
    case CollectiveOp::all_to_all: return {"All-to-alls", "all_to_all_"};
    case CollectiveOp::broadcast: return {"Broadcasts", "broadcast_"};
    case CollectiveOp::send_receive: return {"Sends and receives", "send_receive_"};
    default: return {"Other collectives", "other_"};
  }
}

/// `ordinal` tells the figures of a second group with this operation from the first's.
void cite_traffic(Finding& finding, const Traffic& traffic, int ordinal, bool includes_waiting,
                  std::string_view of_what) {
  const OperationWords words = words_for(traffic.operation);
  const auto figure = [&](std::string_view name, std::string_view unit, double value) {
    const bool bare = traffic.operation == CollectiveOp::all_reduce && unit == "_gbs";
    return Figure(fmt::format("{}{}{}{}", bare ? "" : words.figure, name,
                              ordinal > 1 ? fmt::format("_{}", ordinal) : "", unit),
                  value);
  };
  constexpr std::array<std::string_view, 4> purposes{" for sharding", " for tensor parallelism",
                                                     " between stages", " for experts or tables"};
  std::string rates;
  if (traffic.bus_gbs > 0) {
    rates = worded(finding, ", at a bus bandwidth of {}{}", includes_waiting ? "at least " : "",
                   figure("bus", "_gbs", traffic.bus_gbs));
  }
  if (traffic.usual_gbs > 0) {
    rates += worded(finding, "; within one machine, such GPUs can reach about {} with these sizes",
                    figure("usual_bus", "_gbs", traffic.usual_gbs));
  } else if (traffic.bus_gbs > 0 && traffic.spans_machines) {
    rates += "; hold that against the network's rate";
  }
  say(finding, "{}{}{} take {} {}{}.", words.plural,
      traffic.purpose ? purposes[static_cast<size_t>(*traffic.purpose)] : "",
      traffic.size_known ? worded(finding, " in groups of {}", figure("group_size", "", traffic.group.size))
                         : "",
      figure("exposed", "_ns", traffic.exposed_ns), of_what, rates);
}

void cite_each_traffic(Finding& finding, std::span<const Traffic> all, double charged_ns,
                       bool includes_waiting) {
  double exposed_ns = 0;
  for (const Traffic& each : all) exposed_ns += each.exposed_ns;
  const char* of_what =
      exposed_ns > (1 + min_cited_share) * charged_ns ? "with what other causes hold" : "of it";
  std::map<std::string_view, int> cited;
  for (const Traffic& each : all.first(std::min(all.size(), max_cited))) {
    if (each.exposed_ns >= min_cited_share * exposed_ns)
      cite_traffic(finding, each, ++cited[words_for(each.operation).figure], includes_waiting, of_what);
  }
}

/// A device that leaves one collective late comes late to the next.
Portion take_waits_behind_transfers(Charge& charge) {
  Portion waits;
  if (charge.stages().is_pipeline() || charge.ledger().devices().size() < 2) return waits;
  Rounds(charge.ledger(), charge.stages())
      .visit_waits(
          &Rounds::Work::transfer_ns,
          [&](size_t device, size_t index) { return charge.unclaimed_ns(device, index); },
          [&](size_t device, size_t index, int64_t ns) { charge.take(device, index, ns, waits); });
  return waits;
}

/// The time in collectives whose last rank is unknown, until the last of the recorded ones has joined. It is
/// per step on the average device, and 0 where the ranks' clocks cannot tell.
double recorded_waiting_ns(const Ledger& ledger) {
  const Trace& trace = ledger.trace();
  if (trace.defects()[static_cast<size_t>(Defect::unaligned_clock)] > 0) return 0;
  const std::span<const CollectiveNode> collectives = ledger.graph().collectives();
  std::vector<int64_t> last_start_ns(collectives.size(), INT64_MIN);
  const auto joined_ns = [&](SliceId work) -> int64_t& {
    return last_start_ns[&ledger.graph().collective_of(work) - collectives.data()];
  };
  for (const SliceId member : ledger.graph().members())
    joined_ns(member) = std::max(joined_ns(member), trace.start_ns(member));
  const Portion waits = measure_segments(ledger, [&](const Segment& each) -> int64_t {
    if (!ledger.is_unsplit(each)) return 0;
    return std::clamp<int64_t>(joined_ns(each.work), each.start_ns, each.end_ns) - each.start_ns;
  });
  return waits.sum_ns() / static_cast<double>(ledger.devices().size());
}

Finding detect_exposed_communication(Charge& charge) {
  const Ledger& ledger = charge.ledger();
  const Portion exposed =
      charge.take_all([](const Segment& each) { return each.bucket == Bucket::transfer; });
  if (!exposed) return {};
  const double exposed_ns = charge.mean_ns_per_step();
  const double collectives =
      sum_per_step(ledger, [&](SliceId work) { return ledger.trace().kind(work) == SliceKind::collective; });
  const double bytes = exchanged_bytes_per_step(ledger);
  const bool includes_waiting = transfer_includes_waiting(ledger);

  Finding finding{.culprits = every_device(ledger.devices().size())};
  cite(finding, exposed, "Of {} a step{}, {} is not hidden behind compute{}.",
       Figure("collectives", collectives, "collective"),
       bytes > 0 ? worded(finding, " with {} in all", Figure("exchanged_bytes", bytes)) : "",
       Figure("exposed_ns", exposed_ns), includes_waiting ? ", waiting for other ranks included" : "");
  if (may_be_late_rank(exposed_ns, charge.maybe_waiting_ns())) {
    if (const double ns = recorded_waiting_ns(ledger); ns >= min_finding_share * exposed_ns)
      say(finding, "The recorded ranks alone keep each other waiting for {} a step.",
          Figure("peer_wait_ns", ns));
  }
  const std::vector<Traffic>& traffic = charge.topology().traffic;
  cite_each_traffic(finding, traffic, exposed_ns, includes_waiting);
  if (bytes <= 0) say(finding, "The trace does not give their sizes, so the bus bandwidth is unknown.");
  const double devices = static_cast<double>(ledger.devices().size());
  const Portion behind = take_waits_behind_transfers(charge);
  if (behind.sum_ns() >= min_cited_share * exposed_ns * devices) {
    cite(finding, behind, "Devices leave them at different times, and so wait {} more in the next.",
         Figure("behind_transfers_ns", behind.sum_ns() / devices));
  }
  double inside_ns = 0;
  for (const Traffic& each : traffic) inside_ns += each.exposed_ns + each.waiting_ns;
  if (inside_ns >= (1 + min_cited_share) * charge.mean_ns_per_step()) {
    say(finding, "Counting the waits for other devices too, collectives stop compute for {}.",
        Figure("in_collectives_ns", inside_ns));
  }
  return finding;
}

bool remove_transfers(Edit& edit, std::span<const size_t> /*culprits*/) {
  edit.scale_work([&](SliceId work) { return edit.graph().trace().kind(work) == SliceKind::collective; }, 0);
  return true;
}

Advice exposed_communication_advice(const AdviceContext& context) {
  if (context.setup.forward_only) return forward_only_advice();
  const double compute_ns = mean_ns_per_step(context.run)[Bucket::compute];
  const double exposed_ns = mean_ns_per_step(context.run)[Bucket::transfer];
  // Overlap hides no more than the backward pass lasts, which is about two thirds of the compute.
  if (context.setup.topology.hidden_ns < min_overlapped_share * compute_ns && exposed_ns < 2 * compute_ns) {
    const int64_t megabytes = bucket_mb_for(context);
    Advice advice = bucket_code(megabytes);
    advice.variant = "no-overlap";
    advice.change =
        fmt::format("Send the gradients in buckets of {} MB while the backward pass still runs.", megabytes);
    advice.price = context.run.source == Source::cpu
                       ? "A buffer for the buckets. On CPU threads, overlap needs a spare core."
                       : "A buffer for the buckets; transfers slow the kernels beside them a little.";
    return advice;
  }
  const int64_t parts = std::clamp<int64_t>(std::llround(std::ceil(4 * (context.slowdown() - 1))), 2, 16);
  Advice advice = accumulation_code(context, parts);
  const bool compressed = costliest_traffic(context).narrow;
  advice.variant = "bandwidth";
  advice.change = fmt::format("Overlap cannot hide this much. Accumulate gradients over {} batches{}.", parts,
                              compressed ? "" : ", or send 16-bit gradients");
  advice.price = fmt::format("The global batch grows {} times, with as many times fewer updates{}.", parts,
                             compressed ? "" : "; 16-bit gradients lose precision");
  if (!compressed) {
    advice.pytorch +=
        "\n# Or, once: from torch.distributed.algorithms.ddp_comm_hooks import default_hooks\n"
        "# model.register_comm_hook(None, default_hooks.fp16_compress_hook)";
  }
  return advice;
}

std::optional<WithheldAdvice> withhold_gradient_advice(const AdviceContext& context, const Advice& /*advice*/,
                                                       Parallelism kind) {
  if (all_reduces_dense_layers(context, kind)) return {};
  return WithheldAdvice{.what = "bucketing, compressing or accumulating gradients", .exchanges = true};
}

std::string check_the_link(const AdviceContext& context) {
  constexpr double slow_link_share = 1.0 / 3;
  const Traffic& traffic = costliest_traffic(context);
  if (traffic.bus_gbs >= slow_link_share * traffic.usual_gbs) return "";
  return "Check the link, which gives under a third of what such GPUs can: `nvidia-smi topo -m` shows how "
         "they "
         "are joined, and NCCL_DEBUG=INFO whether NCCL fell back to shared memory or sockets.";
}

}  // namespace

constinit const Cause causes::exposed_communication{
    .name = "exposed-communication",
    .title = "Computing stops while data is exchanged",
    .detect = detect_exposed_communication,
    .remove = remove_transfers,
    .advise = exposed_communication_advice,
    .withhold = withhold_gradient_advice,
    .first_check = check_the_link,
};

}  // namespace scalescope::reports
