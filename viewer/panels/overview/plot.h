#pragma once

#include <span>
#include <string>
#include <vector>

#include "viewer/layout/charts.h"
#include "viewer/ui/ui.h"

namespace scalescope::viewer {

struct Plot {
  std::span<const Curve> curves;
  std::vector<double> ticks;  // Rising; there must be one.
  std::vector<std::string> tick_labels;
  bool ideal = false;  // Adds the line y = x.
};

/// A legend, then the curves in the rest of the window, on a y axis that starts at 0.
void draw_plot(const Ui& ui, const Plot& plot);

}  // namespace scalescope::viewer
