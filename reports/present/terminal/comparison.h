#pragma once

#include <string>

#include "reports/present/wording/comparison_text.h"

namespace scalescope::reports {

/// The comparison for a terminal: at most 100 columns, and safe to print as it is.
std::string to_comparison_text(const ComparedReports& compared);
std::string to_comparison_json(const ComparedReports& compared);

}  // namespace scalescope::reports
