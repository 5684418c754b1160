#pragma once

// What the viewer says of a block of the map of lateness.

#include <cstddef>
#include <vector>

#include "reports/present/charts/lateness.h"
#include "viewer/layout/timeline.h"
#include "viewer/layout/wording.h"

namespace scalescope::viewer {

/// For a block whose cell is recorded.
std::vector<LabelledValue> facts_of_block(const Timeline& timeline, const reports::LatenessGrid& grid,
                                          size_t row, size_t column);

}  // namespace scalescope::viewer
