#pragma once

// What the terminal, the page and the Markdown all say about a comparison. Names come back as they are. Each
// table's first row holds its headings, and one with no other rows is empty.

#include <cstddef>
#include <string>
#include <vector>

#include "reports/compare/compare.h"
#include "reports/model/report.h"
#include "support/text/table.h"

namespace scalescope::reports {

/// A comparison with the reports that its indices point into.
struct ComparedReports {
  const Report& a;
  const Report& b;
  Comparison comparison;
  std::vector<KernelChange> kernels;  // The deciding pair's kernels, if its traces were found.
  std::vector<std::string> reasons_to_fail;
};

/// Empty for a single pair.
std::vector<TableRow> pair_rows(const ComparedReports& compared);
/// These three are of the deciding pair.
std::vector<TableRow> moved_bucket_rows(const ComparedReports& compared);
std::vector<TableRow> kernel_change_rows(const ComparedReports& compared, size_t most);
std::vector<TableRow> cause_change_rows(const ComparedReports& compared);

/// Each once, though many pairs may share it.
std::vector<std::string> warnings_of(const Comparison& comparison);
std::vector<std::string> run_names(const Report& report, const std::vector<size_t>& runs);
/// The warnings, what is unmatched or missing, the verdict with its basis, and why B fails.
std::vector<std::string> outcome_lines(const ComparedReports& compared);

}  // namespace scalescope::reports
