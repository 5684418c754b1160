#pragma once

#include <string>

#include "reports/model/report.h"

namespace scalescope::reports {

class Ledger;

/// One page that explains the report's lead run and lists the others. With that run's ledger it also has the
/// steps in detail, and the map of ranks.
std::string to_html_text(const Report& report, const Ledger* ledger = nullptr);

}  // namespace scalescope::reports
