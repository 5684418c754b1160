#include "engine/summary/histogram_limits.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace scalescope::engine {

const std::vector<float>& histogram_limits() {
  static const std::vector<float> limits = [] {
    constexpr float largest = std::numeric_limits<float>::max();
    std::vector<float> all{-largest, 0, largest};
    const auto steps = static_cast<int>(std::log(1e20 / 1e-12) / std::log(1.1));
    for (int step = 0; step <= steps; ++step) {
      const auto limit = static_cast<float>(1e-12 * std::pow(1.1, step));
      all.insert(all.end(), {-limit, limit});
    }
    std::ranges::sort(all);
    return all;
  }();
  return limits;
}

}  // namespace scalescope::engine
