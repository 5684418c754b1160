#pragma once

// The page's charts as inline SVG, each with its legend.

#include "reports/model/report.h"
#include "reports/present/charts/curves.h"
#include "reports/present/charts/waterfall.h"
#include "reports/present/html/markup.h"

namespace scalescope::reports {

/// The style sheet has this many styles of line.
inline constexpr size_t series_styles = 10;

/// What the devices deliver. It needs at least one curve of speedup_curves.
Markup speedup_chart(std::vector<Curve> curves, Source source);
/// The metric against updates, samples and time; empty if no run trained to a metric.
Markup quality_charts(const Report& report, const Run& run);
Markup waterfall_chart(const Run& run, const Waterfall& waterfall);

/// One typical step. The run must have a sketch.
Markup sketch_chart(const Run& run);
/// The mean step of each row of the ledger, then those of the baseline and the fixes, on the same scale.
Markup ledger_chart(const Report& report, const Run& run);

/// The mean step of both sides of a comparison, on the same scale.
Markup before_and_after_chart(const PerBucket<double>& a_ns, const PerBucket<double>& b_ns);

}  // namespace scalescope::reports
