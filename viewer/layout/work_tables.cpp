#include "viewer/layout/work_tables.h"

#include <algorithm>
#include <functional>

namespace scalescope::viewer {

WorkTables make_work_tables(const reports::Ledger& ledger) {
  WorkTables tables{.kernels = list_kernels(ledger)};
  for (const reports::KernelRow& row : tables.kernels) tables.kernels_ns += row.total_ns;
  std::vector<CollectiveLine>& lines = tables.collectives;
  for (const reports::MemberRow& member : list_members(ledger)) {
    if (!member.step) continue;
    if (lines.empty() || lines.back().member.collective != member.collective) lines.push_back({member});
    CollectiveLine& line = lines.back();
    if (member.wait_ns > line.member.wait_ns) line.member = member;
    ++line.members;
    line.exposed_ns += member.exposed_wait_ns + member.exposed_transfer_ns;
  }
  for (CollectiveLine& line : lines) line.exposed_ns /= static_cast<int64_t>(line.members);
  std::ranges::stable_sort(lines, std::greater(), &CollectiveLine::exposed_ns);
  return tables;
}

}  // namespace scalescope::viewer
