#include "reports/present/tables/kernels.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "support/resources/parallel.h"

namespace scalescope::reports {
namespace {

using KernelRows = std::map<std::pair<NameId, NameId>, KernelRow>;

NameId operator_around(const Trace& trace, SliceId launch) {
  NameId range = no_id;
  for (SliceId slice = launch; slice != no_id; slice = trace.parent(slice)) {
    if (trace.kind(slice) == SliceKind::op) return trace.name_id(slice);
    if (trace.kind(slice) == SliceKind::range && range == no_id) range = trace.name_id(slice);
  }
  return range;
}

void add_to_row(KernelRow& row, const KernelRow& more) {
  row.name = more.name;
  row.launching_operator = more.launching_operator;
  row.calls += more.calls;
  row.total_ns += more.total_ns;
  row.compute_ns += more.compute_ns;
  row.shortest_ns = std::min(row.shortest_ns, more.shortest_ns);
  if (more.longest_ns <= row.longest_ns) return;
  row.longest_ns = more.longest_ns;
  row.longest = more.longest;
}

KernelRows kernels_on(const Ledger& ledger, const DeviceLedger& device) {
  const Trace& trace = ledger.trace();
  const Trace::SliceRange work = device.work_in(trace);
  BulkVector<int64_t> compute_ns(work.size());
  for (const Segment& segment : device.segments) {
    if (segment.bucket == Bucket::compute) compute_ns[segment.work - work.front()] += segment.duration_ns();
  }
  KernelRows rows;
  for (const SliceId kernel : work) {
    const int64_t counted_ns = compute_ns[kernel - work.front()];
    if (trace.kind(kernel) != SliceKind::kernel || (counted_ns == 0 && !ledger.in_steps(kernel))) continue;
    const std::pair key(trace.name_id(kernel), operator_around(trace, trace.launch(kernel)));
    const int64_t ns = trace.duration_ns(kernel);
    add_to_row(rows[key], {key.first, key.second, 1, ns, counted_ns, ns, ns, kernel});
  }
  return rows;
}

}  // namespace

std::vector<KernelRow> list_kernels(const Ledger& ledger) {
  KernelRows all;
  for (const KernelRows& own : map_in_parallel(ledger.devices().size(), [&](size_t device) {
         return kernels_on(ledger, ledger.devices()[device]);
       })) {
    for (const auto& [key, row] : own) add_to_row(all[key], row);
  }
  std::vector<KernelRow> rows;
  rows.reserve(all.size());
  for (const auto& [key, row] : all) rows.push_back(row);
  std::ranges::stable_sort(rows, std::greater(), &KernelRow::total_ns);
  return rows;
}

}  // namespace scalescope::reports
