#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "reports/analysis/ledger/ledger.h"
#include "reports/open/results.h"

namespace scalescope::cli {

struct RunLedger {
  std::shared_ptr<const Trace> trace;
  reports::Ledger ledger;
};

/// For what can do without. If the run's trace is gone, it tells `consequence` with the reason, and returns
/// null.
std::unique_ptr<const RunLedger> open_ledger(const Results& results, size_t run,
                                             std::string_view consequence);

}  // namespace scalescope::cli
