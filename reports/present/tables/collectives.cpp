#include "reports/present/tables/collectives.h"

#include <algorithm>
#include <utility>

#include "reports/analysis/topology/traffic.h"

namespace scalescope::reports {
namespace {

/// For one message to one peer, nccl-tests counts the bytes as they are.
std::optional<double> bus_gbs_of(const Ledger& ledger, SliceId work, int64_t transfer_ns) {
  const CollectiveOp operation = ledger.trace().operation(work);
  const auto bytes = static_cast<double>(ledger.trace().detail(work).bytes);
  const bool direct = is_point_to_point(operation) || operation == CollectiveOp::broadcast ||
                      operation == CollectiveOp::reduce;
  const double sent = direct ? bytes : bus_bytes_of(operation, bytes, group_shape_of(ledger, work).size);
  if (sent <= 0 || transfer_ns == 0) return {};
  return sent / static_cast<double>(transfer_ns);
}

MemberRow member_row(const Ledger& ledger, SliceId work) {
  const Trace& trace = ledger.trace();
  const CollectiveNode& collective = ledger.graph().collective_of(work);
  MemberRow row{.work = work,
                .collective = static_cast<size_t>(&collective - ledger.graph().collectives().data()),
                .device = ledger.device_of(work)};
  row.step = step_at(ledger.devices()[row.device].step_bounds_ns, trace.start_ns(work));
  if (collective.last != no_id) {
    row.last_device = ledger.device_of(collective.last);
    row.wait_ns = std::clamp<int64_t>(trace.start_ns(collective.last) - trace.start_ns(work), 0,
                                      trace.duration_ns(work));
  }
  row.transfer_ns = trace.duration_ns(work) - row.wait_ns.value_or(0);
  // A member may leave before the last has its result, or just as that one arrives. So the rate is the last
  // one's.
  row.bus_gbs =
      bus_gbs_of(ledger, work, trace.duration_ns(collective.last == no_id ? work : collective.last));
  return row;
}

void number_by_time(const Ledger& ledger, std::vector<MemberRow>& rows) {
  std::vector<int64_t> begins_ns(ledger.graph().collectives().size(), INT64_MAX);
  for (const MemberRow& row : rows)
    begins_ns[row.collective] = std::min(begins_ns[row.collective], ledger.trace().start_ns(row.work));
  std::ranges::stable_sort(
      rows, {}, [&](const MemberRow& row) { return std::pair(begins_ns[row.collective], row.collective); });
  size_t count = 0;
  size_t previous = SIZE_MAX;
  for (MemberRow& row : rows) {
    if (std::exchange(previous, row.collective) != row.collective) ++count;
    row.collective = count - 1;
  }
}

}  // namespace

std::vector<MemberRow> list_members(const Ledger& ledger) {
  const Trace& trace = ledger.trace();
  std::vector<MemberRow> rows;
  for (const DeviceLedger& device : ledger.devices()) {
    const auto first = std::ssize(rows);
    for (const SliceId work : device.work_in(trace)) {
      if (trace.kind(work) == SliceKind::collective) rows.push_back(member_row(ledger, work));
    }
    for (const Segment& segment : device.segments) {
      if (segment.idle() || trace.kind(segment.work) != SliceKind::collective) continue;
      MemberRow& row =
          *std::ranges::lower_bound(rows.begin() + first, rows.end(), segment.work, {}, &MemberRow::work);
      (segment.bucket == Bucket::transfer ? row.exposed_transfer_ns : row.exposed_wait_ns) +=
          segment.duration_ns();
    }
  }
  number_by_time(ledger, rows);
  return rows;
}

}  // namespace scalescope::reports
