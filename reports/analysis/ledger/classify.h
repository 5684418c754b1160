#pragma once

#include <span>

#include "reports/analysis/ledger/ledger.h"

namespace scalescope::reports {

/// Fills in the segments and totals of one rank's devices, whose step bounds are set.
void classify_rank(const Ledger& ledger, std::span<DeviceLedger> devices);

}  // namespace scalescope::reports
