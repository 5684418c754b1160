#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "reports/present/tables/collectives.h"
#include "reports/present/tables/kernels.h"

namespace scalescope::viewer {

/// A collective, by the member that waited longest.
struct CollectiveLine {
  reports::MemberRow member;
  size_t members = 0;
  int64_t exposed_ns = 0;  // Waiting or transferring with no compute beside it, on the average member.
};

struct WorkTables {
  std::vector<reports::KernelRow> kernels;
  std::vector<CollectiveLine> collectives;  // Those within the steps, the most exposed first.
  int64_t kernels_ns = 0;
};

WorkTables make_work_tables(const reports::Ledger& ledger);

}  // namespace scalescope::viewer
