#pragma once

#include <vector>

namespace scalescope::engine {

/// The bins' upper limits, as in TensorFlow 1: from 1e-12 to 1e20 in steps of 10%, on both sides of zero.
/// They do not depend on the data, so finding an element's bin takes a search.
const std::vector<float>& histogram_limits();

}  // namespace scalescope::engine
