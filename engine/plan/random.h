#pragma once

// A generator with no state: element i of a tensor or a data set has the same value on any device, in any
// order and in any shard.

#include <cstdint>

namespace scalescope::engine {

/// The SplitMix64 finalizer over a seed and a counter. Its results also serve as seeds.
constexpr uint64_t random_bits(uint64_t seed, uint64_t index) {
  uint64_t bits = seed * 0xD1342543DE82EF95 + (index + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

/// In [-1, 1), in steps of 2^-23, so that it is exact on any hardware.
constexpr float uniform(uint64_t seed, uint64_t index) {
  return static_cast<float>(static_cast<int32_t>(random_bits(seed, index) >> 40)) * 0x1p-23F - 1;
}

}  // namespace scalescope::engine
