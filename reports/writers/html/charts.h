#pragma once

// The page's charts as inline SVG, each with its legend.

#include "reports/report.h"
#include "reports/waterfall.h"
#include "reports/writers/html/markup.h"

namespace scalescope::reports {

/// Needs `run.scaling`. It draws a line for each baseline of the report, the run's own first.
Markup speedup_chart(const Report& report, const Run& run);
Markup waterfall_chart(const Run& run, const Waterfall& waterfall);

/// Needs a sketch.
Markup sketch_chart(const Run& run);
/// Needs a ledger. The baseline and the run's fixes follow its devices, on the same scale.
Markup ledger_chart(const Report& report, const Run& run);

}  // namespace scalescope::reports
