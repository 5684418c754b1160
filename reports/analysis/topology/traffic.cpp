#include "reports/analysis/topology/traffic.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <utility>

#include "reports/analysis/ledger/tally.h"
#include "trace/hardware/costs.h"
#include "trace/hardware/usual_links.h"

namespace scalescope::reports {
namespace {

/// A collective of n ranks sends (n - 1)/n of the whole array over each link this many times.
int passes_round_the_ring(CollectiveOp operation) {
  if (operation == CollectiveOp::all_reduce) return 2;
  return operation == CollectiveOp::reduce_scatter || operation == CollectiveOp::all_gather ||
         operation == CollectiveOp::all_to_all;
}

bool spans_machines(const Trace& trace, SliceId work, GroupShape shape) {
  const NameId group = trace.detail(work).group;
  const auto members = group == no_id ? std::span<const GroupMember>() : trace.members_of(group);
  if (!members.empty() && members.front().nodes > 0) return members.front().nodes > 1;
  return int64_t{shape.size - 1} * std::max(shape.stride, 1) >= max_devices_of_a_machine;
}

struct TrafficSums {
  Traffic traffic;
  std::optional<Hardware> usual;
  double bus_bytes = 0;
  double bus_ns = 0;
  double usual_ns = 0;
  double narrow_bytes = 0;  // Less the wide ones.

  /// `work` is the member that came last, and so waited for none.
  void add_transfer(const Trace& trace, SliceId work) {
    const SliceDetail& detail = trace.detail(work);
    const auto bytes = static_cast<double>(std::max<int64_t>(detail.bytes, 0));
    if (detail.element_bytes > 0) narrow_bytes += detail.element_bytes <= 2 ? bytes : -bytes;
    const int32_t size = traffic.group.size;
    const double sent = bus_bytes_of(traffic.operation, bytes, size);
    if (sent == 0) return;
    bus_bytes += sent;
    bus_ns += static_cast<double>(trace.duration_ns(work));
    if (usual)
      usual_ns += traffic.operation == CollectiveOp::all_reduce ? ring_all_reduce_ns(*usual, bytes, size)
                                                                : all_gather_ns(*usual, bytes, size);
  }
};

}  // namespace

double bus_bytes_of(CollectiveOp operation, double bytes, int32_t size) {
  return size < 2 ? 0 : bytes * passes_round_the_ring(operation) * (size - 1) / size;
}

GroupShape group_shape_of(const Ledger& ledger, SliceId collective) {
  const SliceDetail& detail = ledger.trace().detail(collective);
  if (detail.group_size <= 0 || detail.group_size == ledger.job_devices()) return {ledger.job_devices(), 1};
  GroupShape shape{.size = detail.group_size};
  if (detail.group == no_id) return shape;
  const auto members = ledger.trace().members_of(detail.group);
  if (members.size() > 1 && members[1].group_rank == members[0].group_rank + 1)
    shape.stride = std::abs(members[1].rank - members[0].rank);
  return shape;
}

std::vector<double> step_weights(const Ledger& ledger) {
  const auto workers = std::max<int64_t>(std::ranges::count_if(ledger.devices(), &DeviceLedger::worked), 1);
  std::vector<double> weights;
  weights.reserve(ledger.devices().size());
  for (const DeviceLedger& device : ledger.devices())
    weights.push_back(1 / static_cast<double>(workers * device.totals.steps));
  return weights;
}

std::vector<Traffic> measure_traffic(const Ledger& ledger) {
  const Trace& trace = ledger.trace();
  const std::vector<double> weights = step_weights(ledger);
  std::map<std::pair<GroupShape, CollectiveOp>, TrafficSums> all;
  const auto sums_of = [&](SliceId work) -> TrafficSums& {
    const CollectiveOp operation =
        is_point_to_point(trace.operation(work)) ? CollectiveOp::send_receive : trace.operation(work);
    const GroupShape shape = group_shape_of(ledger, work);
    const auto [sums, added] = all.try_emplace({shape, operation});
    if (added) {
      const bool spans = spans_machines(trace, work, shape);
      sums->second.traffic = {.group = shape,
                              .operation = operation,
                              .size_known = trace.detail(work).group_size > 0 || shape.size == 2,
                              .spans_machines = spans};
      if (!spans && !trace.devices().empty())
        sums->second.usual = usual_links(trace.devices()[0], shape.size);
    }
    return sums->second;
  };
  for (size_t device = 0; device < weights.size(); ++device) {
    if (ledger.devices()[device].totals.recorded.collective == 0) continue;
    Tally computing;
    for (const Segment& each : ledger.devices()[device].segments) {
      if (each.bucket == Bucket::compute) computing.add(each.start_ns, each.end_ns, each.duration_ns());
    }
    for (const SliceId work : ledger.devices()[device].work_in(trace)) {
      if (trace.kind(work) != SliceKind::collective || !ledger.in_steps(work)) continue;
      TrafficSums& sums = sums_of(work);
      sums.traffic.count += weights[device];
      sums.traffic.all_ns += weights[device] * static_cast<double>(trace.duration_ns(work));
      sums.traffic.hidden_ns +=
          weights[device] * static_cast<double>(computing.between(trace.start_ns(work), trace.end_ns(work)));
      const CollectiveNode& collective = ledger.graph().collective_of(work);
      if (work == (collective.last == no_id ? collective.members.front() : collective.last))
        sums.add_transfer(trace, work);
    }
    for (const Segment& each : ledger.devices()[device].segments) {
      if (each.idle() || trace.kind(each.work) != SliceKind::collective) continue;
      Traffic& traffic = sums_of(each.work).traffic;
      (each.bucket == Bucket::transfer ? traffic.exposed_ns : traffic.waiting_ns) +=
          weights[device] * static_cast<double>(each.duration_ns());
    }
  }

  std::vector<Traffic> traffic;
  traffic.reserve(all.size());
  for (const auto& [key, sums] : all) {
    Traffic& each = traffic.emplace_back(sums.traffic);
    each.narrow = sums.narrow_bytes > 0;
    each.wide = sums.narrow_bytes < 0;
    if (sums.bus_ns > 0) each.bus_gbs = sums.bus_bytes / sums.bus_ns;
    if (sums.usual_ns > 0) each.usual_gbs = sums.bus_bytes / sums.usual_ns;
  }
  std::ranges::stable_sort(traffic, std::greater(), &Traffic::exposed_ns);
  return traffic;
}

}  // namespace scalescope::reports
