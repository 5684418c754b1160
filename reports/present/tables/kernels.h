#pragma once

#include <cstdint>
#include <vector>

#include "reports/analysis/ledger/ledger.h"

namespace scalescope::reports {

/// The kernels of one name that one operator launched, on all devices, of those that ran during the steps.
/// Collectives are not among them.
struct KernelRow {
  NameId name = no_id;
  NameId launching_operator = no_id;  // The innermost around the launch; with none, the innermost range.
  int64_t calls = 0;
  int64_t total_ns = 0;
  int64_t compute_ns = 0;  // Their part of the ledger's `compute`, in which kernels that overlap count once.
  int64_t shortest_ns = INT64_MAX;
  int64_t longest_ns = -1;
  SliceId longest = no_id;
};

/// The largest total first.
std::vector<KernelRow> list_kernels(const Ledger& ledger);

}  // namespace scalescope::reports
