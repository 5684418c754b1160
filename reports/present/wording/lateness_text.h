#pragma once

// The words around the map of lateness, in the viewer and on the page.

#include <string>

#include "reports/present/charts/lateness.h"

namespace scalescope::reports {

/// What stands out most in the map, which must have columns.
std::string lateness_headline(const LatenessMap& map);
/// What a device is held against in this run.
std::string lateness_method(const LatenessMap& map);
/// "GPU 2, step 30", for a block whose cell is recorded.
std::string block_title(const LatenessMap& map, const LateBlock& block);

}  // namespace scalescope::reports
