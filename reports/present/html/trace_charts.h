#pragma once

// The page's charts that need the trace, and not only the report.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "reports/analysis/ledger/ledger.h"
#include "reports/present/charts/lateness.h"
#include "reports/present/html/markup.h"

namespace scalescope::reports {

/// Whether there is a ledger, and it is of the run's devices at work.
bool can_draw_steps(const Run& run, const Ledger* ledger);

/// Devices against steps, coloured by lateness. The map must have columns.
Markup rank_map(const LatenessMap& map);

/// One step of a run on a few of its devices.
struct RibbonStep {
  const Ledger* ledger = nullptr;
  std::vector<size_t> devices;
  size_t number = 0;
  Stretch time;
  std::string prefix;  // Of its rows' labels.
};

/// The median and the longest of the map's steps, as its columns.
size_t typical_column(const LatenessMap& map);
size_t slowest_column(const LatenessMap& map);
/// It shows at most `most_devices`, the run's culprits first.
RibbonStep ribbon_step(const Run& run, const Ledger& ledger, const LatenessMap& map, size_t column,
                       size_t most_devices);

/// The steps one above the other, from a common start and on one scale. The page's script zooms it.
Markup ribbon_chart(std::span<const RibbonStep> steps);

}  // namespace scalescope::reports
