#pragma once

#include <bit>
#include <cstdint>

#include "engine/backends/arithmetic.h"

namespace scalescope::engine::cuda {

/// Divides by a number that the host knows, with a multiplication and a shift: a GPU has no instruction for
/// it. It is exact from 0 to 2^31 - 1 (Granlund and Montgomery, 1994).
class Divisor {
 public:
  explicit Divisor(int64_t value)
      : shift_(31 + static_cast<int>(std::bit_width(static_cast<uint64_t>(value - 1)))),
        multiplier_(static_cast<uint32_t>(((int64_t{1} << shift_) + value - 1) / value)) {}

  SCALESCOPE_ELEMENTWISE int divide(int number) const {
    return static_cast<int>(uint64_t{static_cast<uint32_t>(number)} * multiplier_ >> shift_);
  }

 private:
  int shift_;
  uint32_t multiplier_;
};

}  // namespace scalescope::engine::cuda
