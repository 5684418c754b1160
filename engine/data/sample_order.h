#pragma once

#include <bit>
#include <cstdint>
#include <utility>

#include "engine/plan/random.h"

namespace scalescope::engine {

/// The sample at `position` of an endless run of epochs, each a new shuffle of `size` samples. It keeps
/// no state, so every loader agrees on the global batch however it is split.
constexpr int64_t sample_at(int64_t position, int64_t size, uint64_t seed) {
  const uint64_t epoch_seed = random_bits(seed, static_cast<uint64_t>(position / size));
  const int half = (static_cast<int>(std::bit_width(static_cast<uint64_t>(size))) + 1) / 2;
  const uint64_t mask = (uint64_t{1} << half) - 1;
  // A Feistel network permutes a power of four; repeating it until the result is in range permutes `size`.
  auto index = static_cast<uint64_t>(position % size);
  do {
    uint64_t left = index >> half;
    uint64_t right = index & mask;
    for (uint64_t round = 0; round < 4; ++round) {
      left = std::exchange(right, left ^ (random_bits(epoch_seed + round, right) & mask));
    }
    index = left << half | right;
  } while (index >= static_cast<uint64_t>(size));
  return static_cast<int64_t>(index);
}

}  // namespace scalescope::engine
