#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace scalescope::engine {

enum class RateScaling : uint8_t { none, linear };

/// How the learning rate moves. Updates count from 0.
struct RateSchedule {
  RateScaling scaling = RateScaling::none;
  int64_t reference_batch = 1;  // The batch that the unscaled rate was chosen for.
  int64_t warmup_updates = 0;
  int64_t decay_every = 0;        // 0 is never.
  std::vector<int64_t> decay_at;  // Each is the first update at a lower rate.
  double decay_factor = 0.1;

  /// What the job's rate is multiplied by. Warm-up is a straight line whose last update has the full rate.
  double factor(int64_t update, int64_t global_batch) const {
    const auto ratio = [](int64_t over, int64_t under) {
      return static_cast<double>(over) / static_cast<double>(under);
    };
    const int64_t decays = (decay_every > 0 ? update / decay_every : 0) +
                           std::ranges::count_if(decay_at, [&](int64_t first) { return update >= first; });
    return (scaling == RateScaling::linear ? ratio(global_batch, reference_batch) : 1) *
           (update < warmup_updates ? ratio(update + 1, warmup_updates) : 1) * std::pow(decay_factor, decays);
  }
};

}  // namespace scalescope::engine
