#pragma once

#include <cmath>
#include <cstdint>

namespace scalescope::clocks {

/// What to add to the times of one clock to get those of another: a line, since two clocks tick at slightly
/// different rates.
struct Correction {
  int64_t at_ns = 0;  // A moment on the first clock,
  int64_t ns = 0;     // and what to add then.
  double slope = 0;

  /// What to add at another moment, beyond `ns`.
  int64_t drift_ns(__int128_t time_ns) const {
    return slope == 0 ? 0 : std::llround(slope * static_cast<double>(time_ns - at_ns));
  }
};

}  // namespace scalescope::clocks
