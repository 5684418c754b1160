#pragma once

#include <string>
#include <string_view>

#include "reports/present/wording/comparison_text.h"

namespace scalescope::reports {

/// Before and after on one page. With the ledgers of the deciding pair, it also has a typical step of each.
std::string to_html_text(const ComparedReports& compared, const Ledger* a, const Ledger* b,
                         std::string_view version, std::string_view command);

}  // namespace scalescope::reports
