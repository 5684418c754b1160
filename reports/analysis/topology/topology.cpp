#include "reports/analysis/topology/topology.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "support/resources/bulk.h"

namespace scalescope::reports {
namespace {

/// A layer's statistics, a loss or a count stay below this; a layer's activations do not.
constexpr int64_t min_activation_bytes = 100'000;
/// Tensor parallelism exchanges activations in layer after layer. With no sizes it takes more to be sure.
constexpr double min_activation_exchanges = 4;
constexpr double min_unsized_exchanges = 8;
/// Where no name marks the backward pass, the forward pass is taken to be this first part of the compute.
constexpr double forward_compute_share = 0.25;
/// Activations are scattered as often in the forward pass as in the backward pass, which is well above this.
constexpr double max_stray_share = 0.35;
/// No gradient is exchanged during the forward pass, which is a longer part of the compute than this.
constexpr double max_share_between_exchanges = 0.2;
/// The next layer needs the activations, so no more than this share of their exchange is hidden behind
/// compute.
constexpr double max_hidden_share = 0.1;
/// What happens in fewer steps than this is no part of the step.
constexpr double min_per_step = 0.75;

/// When a rank's steps and backward operators begin.
class BackwardStarts {
 public:
  BackwardStarts() = default;
  BackwardStarts(const Trace& trace, int32_t rank) {
    for (const SliceId slice : trace.host_slices_of(trace.tracks_of_rank(trace.rank_index(rank)))) {
      const SliceKind kind = trace.kind(slice);
      if (kind == SliceKind::step) step_ns_.push_back(trace.start_ns(slice));
      if ((kind == SliceKind::op || kind == SliceKind::range) && trace.meaning(slice).pass == Pass::backward)
        backward_ns_.push_back(trace.start_ns(slice));
    }
    std::ranges::sort(step_ns_);
    if (!std::ranges::is_sorted(backward_ns_)) std::ranges::sort(backward_ns_);
  }

  /// Whether the step's first backward operator is still to come. Empty if names do not tell.
  std::optional<bool> before_backward(int64_t time_ns) const {
    if (backward_ns_.empty()) return {};
    const auto next_step = std::ranges::upper_bound(step_ns_, time_ns);
    const auto first =
        std::ranges::lower_bound(backward_ns_, next_step == step_ns_.begin() ? INT64_MIN : *(next_step - 1));
    return first != backward_ns_.end() && *first > time_ns &&
           (next_step == step_ns_.end() || *first < *next_step);
  }

 private:
  BulkVector<int64_t> step_ns_;
  BulkVector<int64_t> backward_ns_;
};

/// The moment in each step at which a device has done the forward share of its compute.
std::vector<int64_t> forward_ends_ns(const DeviceLedger& device) {
  std::vector<double> left_ns(device.step_bounds_ns.size());
  for (const Segment& each : device.segments) {
    if (each.bucket == Bucket::compute)
      left_ns[each.step] += forward_compute_share * static_cast<double>(each.duration_ns());
  }
  std::vector<int64_t> ends_ns = device.step_bounds_ns;
  for (const Segment& each : device.segments) {
    if (each.bucket != Bucket::compute || left_ns[each.step] <= 0) continue;
    const auto ns = static_cast<double>(each.duration_ns());
    ends_ns[each.step] = each.start_ns + std::llround(std::min(ns, left_ns[each.step]));
    left_ns[each.step] -= ns;
  }
  return ends_ns;
}

/// The collectives of a step on the average device, in the groups of one shape, by what they do and where in
/// the step they lie.
struct CollectiveCounts {
  double all_gathers = 0;
  double reduce_scatters = 0;
  double point_to_point = 0;
  double all_to_alls = 0;
  double forward_scatters = 0;
  double backward_scatters = 0;  // Inside a backward operator.
  double forward_activations = 0;
  double forward_unsized = 0;
  double forward_gathers = 0;
  double forward_group_gathers = 0;
  double small = 0;
  double small_statistics = 0;
};

class CollectiveCounter {
 public:
  explicit CollectiveCounter(const Ledger& ledger) : ledger_(ledger), trace_(ledger.trace()) {}

  const std::map<GroupShape, CollectiveCounts>& counts() const { return counts_; }

  /// Devices come in the ledger's order.
  void add_device(const DeviceLedger& device, double weight) {
    if (device.totals.recorded.collective == 0) return;
    if (std::exchange(rank_, device.totals.rank) != device.totals.rank)
      backward_starts_ = BackwardStarts(trace_, rank_);
    forward_ends_ns_ = forward_ends_ns(device);
    for (const SliceId work : device.work_in(trace_)) {
      if (trace_.kind(work) == SliceKind::collective && ledger_.in_steps(work)) add(work, weight);
    }
  }

 private:
  void add(SliceId work, double weight) {
    CollectiveCounts& counts = counts_[group_shape_of(ledger_, work)];
    const CollectiveOp operation = trace_.operation(work);
    if (operation == CollectiveOp::all_to_all) counts.all_to_alls += weight;
    if (is_point_to_point(operation)) counts.point_to_point += weight;
    if (operation == CollectiveOp::all_gather) counts.all_gathers += weight;
    if (operation == CollectiveOp::all_gather || operation == CollectiveOp::all_reduce)
      add_gather_or_reduction(work, weight, counts);
    if (operation != CollectiveOp::reduce_scatter) return;
    counts.reduce_scatters += weight;
    if (named_forward(work).value_or(early_in_step(work))) counts.forward_scatters += weight;
    if (issued_in(work, [](const Meaning& each) { return each.pass == Pass::backward; }))
      counts.backward_scatters += weight;
  }

  void add_gather_or_reduction(SliceId work, double weight, CollectiveCounts& counts) const {
    const SliceDetail& detail = trace_.detail(work);
    const std::optional<bool> named = named_forward(work);
    const bool forward = named.value_or(early_in_step(work));
    const bool statistics = issued_in(work, [](const Meaning& each) { return each.has(Topic::batch_norm); });
    const bool large = detail.bytes >= min_activation_bytes && !statistics;
    const bool subgroup = detail.group_size > 1 && detail.group_size < ledger_.job_devices();
    if (!large) counts.small += weight;
    if (statistics || (forward && !large)) counts.small_statistics += weight;
    if (!forward) return;
    if (trace_.operation(work) == CollectiveOp::all_gather) {
      if (!statistics) counts.forward_gathers += weight;
      if (large && subgroup) counts.forward_group_gathers += weight;
    } else if (large && (named || subgroup)) {
      counts.forward_activations += weight;
    } else if (detail.bytes < 0 && named && !trace_.mentions(Topic::batch_norm)) {
      counts.forward_unsized += weight;
    }
  }

  /// Whether the work is issued before the step's backward operators. Empty if names do not tell.
  std::optional<bool> named_forward(SliceId work) const {
    const SliceId call = trace_.launch(work);
    // The work of one graph launch has one moment of issue, which tells nothing.
    if (call == no_id || trace_.meaning(call).effect == CallEffect::launches_graph) return {};
    return backward_starts_.before_backward(trace_.start_ns(call));
  }

  bool issued_in(SliceId work, bool (*fits)(const Meaning&)) const {
    for (SliceId slice = trace_.launch(work); slice != no_id; slice = trace_.parent(slice)) {
      if (fits(trace_.meaning(slice))) return true;
    }
    return false;
  }

  bool early_in_step(SliceId work) const {
    const size_t device = ledger_.device_of(work);
    const std::vector<int64_t>& bounds_ns = ledger_.devices()[device].step_bounds_ns;
    const auto step = std::ranges::upper_bound(bounds_ns, trace_.start_ns(work)) - bounds_ns.begin() - 1;
    return step >= 0 && trace_.start_ns(work) <= forward_ends_ns_[static_cast<size_t>(step)];
  }

  const Ledger& ledger_;
  const Trace& trace_;
  int32_t rank_ = INT32_MIN;  // These three are of the device in hand.
  BackwardStarts backward_starts_;
  std::vector<int64_t> forward_ends_ns_;
  std::map<GroupShape, CollectiveCounts> counts_;
};

/// The all-reduces of a step that are not known to be small, if they stop a device's compute all through each
/// step; otherwise 0. This needs no names, and holds wherever the steps were cut.
double count_spread_all_reduces(const Trace& trace, const DeviceLedger& device) {
  const bool has_batch_norm = trace.mentions(Topic::batch_norm);
  int64_t count = 0;
  int64_t all_ns = 0;
  int64_t exposed_ns = 0;
  int64_t since_ns = 0;  // Compute since the last of them.
  int64_t longest_ns = 0;
  SliceId last = no_id;
  for (const Segment& each : device.segments) {
    if (each.bucket == Bucket::compute) longest_ns = std::max(longest_ns, since_ns += each.duration_ns());
    if (each.idle() || trace.kind(each.work) != SliceKind::collective ||
        trace.operation(each.work) != CollectiveOp::all_reduce)
      continue;
    const int64_t bytes = trace.detail(each.work).bytes;
    if (bytes < 0 ? has_batch_norm : bytes < min_activation_bytes) continue;
    exposed_ns += each.duration_ns();
    if (std::exchange(last, each.work) == each.work) continue;
    ++count;
    all_ns += trace.duration_ns(each.work);
    since_ns = 0;
  }
  const bool spread = static_cast<double>(longest_ns) <
                      max_share_between_exchanges * ns_per_step(device.totals)[Bucket::compute];
  const bool exposed =
      static_cast<double>(exposed_ns) >= (1 - max_hidden_share) * static_cast<double>(all_ns);
  return spread && exposed ? static_cast<double>(count) / static_cast<double>(device.totals.steps) : 0;
}

/// Sharded parameters scatter gradients. A reduce-scatter in the forward pass carries activations, or the
/// rows of a sharded table. With no names, the first few of the backward pass may be taken for those.
bool shards_state(const CollectiveCounts& counts, bool wrapped) {
  return counts.all_gathers >= min_per_step && counts.reduce_scatters >= min_per_step &&
         (counts.forward_scatters < max_stray_share * counts.reduce_scatters || wrapped);
}

double sized_activation_exchanges(const CollectiveCounts& counts) {
  return counts.forward_activations +
         (counts.backward_scatters >= min_per_step ? counts.forward_scatters : 0) +
         (counts.reduce_scatters < min_per_step ? counts.forward_group_gathers : 0);
}

struct GroupUse {
  bool sharded = false;
  bool tensor = false;
};

std::optional<Parallelism> purpose_of(CollectiveOp operation, GroupUse use) {
  if (is_point_to_point(operation)) return Parallelism::pipeline;
  if (operation == CollectiveOp::all_to_all) return Parallelism::expert;
  const bool of_shards = operation == CollectiveOp::all_gather || operation == CollectiveOp::reduce_scatter;
  if (of_shards && use.sharded) return Parallelism::sharded;
  if ((of_shards || operation == CollectiveOp::all_reduce) && use.tensor) return Parallelism::tensor;
  return {};
}

/// Each shape of group is judged alone, since a mix of layouts uses one operation for several purposes.
void judge_groups(const std::map<GroupShape, CollectiveCounts>& groups, const Trace& trace,
                  Topology& topology) {
  const bool wrapped = trace.mentions(&Meaning::wrapper, Wrapper::sharded);
  const bool some_shard_unaided =
      std::ranges::any_of(groups, [](const auto& each) { return shards_state(each.second, false); });
  const auto costliest_reduction =
      std::ranges::find(topology.traffic, CollectiveOp::all_reduce, &Traffic::operation);
  std::map<GroupShape, GroupUse> uses;
  double forward_gathers = 0;
  double small = 0;
  double small_statistics = 0;
  for (const auto& [shape, counts] : groups) {
    const double activations = sized_activation_exchanges(counts);
    const bool spread = topology.spread_all_reduces >= min_unsized_exchanges &&
                        costliest_reduction != topology.traffic.end() && costliest_reduction->group == shape;
    const GroupUse use = uses[shape] = {.sharded = shards_state(counts, wrapped && !some_shard_unaided),
                                        .tensor = activations >= min_activation_exchanges ||
                                                  counts.forward_unsized >= min_unsized_exchanges || spread};
    if (use.sharded) {
      topology.all_gathers += counts.all_gathers;
      topology.reduce_scatters += counts.reduce_scatters;
      forward_gathers += counts.forward_gathers;
    }
    if (use.tensor) topology.activation_exchanges += activations + counts.forward_unsized;
    topology.point_to_point_transfers += counts.point_to_point;
    topology.all_to_alls += counts.all_to_alls;
    small += counts.small;
    small_statistics += counts.small_statistics;
  }
  topology.batch_norm = small_statistics >= std::max(small / 5, min_activation_exchanges);
  if (topology.all_gathers > 0) {
    topology.parallelism.push_back(Parallelism::sharded);
    topology.only_optimizer_sharded = forward_gathers < 2 * min_per_step && !wrapped;
  }
  if (std::ranges::any_of(uses, [](const auto& each) { return each.second.tensor; }))
    topology.parallelism.push_back(Parallelism::tensor);
  if (topology.point_to_point_transfers >= min_per_step)
    topology.parallelism.push_back(Parallelism::pipeline);
  if (topology.all_to_alls >= min_per_step) topology.parallelism.push_back(Parallelism::expert);
  for (Traffic& each : topology.traffic) {
    const std::optional<Parallelism> purpose = purpose_of(each.operation, uses[each.group]);
    if (purpose && topology.has(*purpose)) each.purpose = purpose;
  }
}

}  // namespace

Topology find_topology(const Ledger& ledger) {
  Topology topology{.stages = find_stages(ledger)};
  const auto worker = std::ranges::find_if(ledger.devices(), &DeviceLedger::worked);
  if (ledger.graph().collectives().empty() || worker == ledger.devices().end()) return topology;
  const Trace& trace = ledger.trace();
  topology.traffic = measure_traffic(ledger);
  for (const Traffic& each : topology.traffic) topology.hidden_ns += each.hidden_ns;
  if (!trace.mentions(&Meaning::pass, Pass::backward))
    topology.spread_all_reduces = count_spread_all_reduces(trace, *worker);

  const std::vector<double> weights = step_weights(ledger);
  CollectiveCounter counter(ledger);
  for (size_t device = 0; device < weights.size(); ++device)
    counter.add_device(ledger.devices()[device], weights[device]);
  judge_groups(counter.counts(), trace, topology);
  return topology;
}

double exchanged_bytes_per_step(const Ledger& ledger) {
  const Trace& trace = ledger.trace();
  return sum_per_step(ledger, [&](SliceId work) {
    return trace.kind(work) == SliceKind::collective ? std::max<int64_t>(trace.detail(work).bytes, 0) : 0;
  });
}

}  // namespace scalescope::reports
