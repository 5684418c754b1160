#pragma once

#include "reports/analysis/ledger/ledger.h"
#include "reports/model/report.h"

namespace scalescope::reports {

inline constexpr int64_t sketch_columns = 49;

/// The ledger must have a device, here and below.
StepTimes measure_steps(const Ledger& ledger);

/// The step of median length.
StepSketch sketch_typical_step(const Ledger& ledger);

SketchRow sketch_row(const DeviceLedger& device, int64_t start_ns, int64_t end_ns, int64_t columns);

}  // namespace scalescope::reports
