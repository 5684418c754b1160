#include <algorithm>
#include <array>
#include <utility>

#include "engine/backends/arithmetic.h"
#include "engine/backends/kernels/loops/loops.h"

namespace scalescope::engine::loops {
namespace {

/// sums = the first of term(index, channel)'s two values over each channel's elements, then the second. It
/// walks the rows in memory's order, with a run of channels at a time so that the totals fit on the stack.
template <class Term>
void sum_channels(int64_t count, int64_t channels, float* sums, Term term) {
  constexpr int64_t run_length = 256;
  for (int64_t first = 0; first < channels; first += run_length) {
    const int64_t length = std::min(run_length, channels - first);
    std::array<double, run_length> firsts{};
    std::array<double, run_length> seconds{};
    for (int64_t row = first; row < count; row += channels) {
      for (int64_t c = 0; c < length; ++c) {
        const std::pair<float, float> values = term(row + c, first + c);
        firsts[c] += values.first;
        seconds[c] += values.second;
      }
    }
    for (int64_t c = 0; c < length; ++c) {
      sums[first + c] = static_cast<float>(firsts[c]);
      sums[channels + first + c] = static_cast<float>(seconds[c]);
    }
  }
}

/// y[index] = value(index, channel).
template <class Value>
void map_channels(int64_t count, int64_t channels, float* y, Value value) {
  for (int64_t row = 0; row < count; row += channels) {
#pragma omp simd
    for (int64_t c = 0; c < channels; ++c) y[row + c] = value(row + c, c);
  }
}

/// Calls loop(gradient), where gradient(index) is dy behind the gate. Each case gets a loop with no branch.
template <class Loop>
void through_gate(const ReluGate& gate, const float* dy, const MemoryView& memory, Loop loop) {
  const float* y = memory.floats(gate.y);
  if (y == nullptr) return loop([=](int64_t i) { return dy[i]; });
  loop([=](int64_t i) { return activation_gradient(Activation::relu, y[i], dy[i]); });
}

}  // namespace

SCALESCOPE_VECTORIZED void run(const BatchNormSums& op, const MemoryView& memory) {
  const float* x = memory.floats(op.x);
  const float* center = memory.floats(op.running);
  sum_channels(op.x.count, op.sums.count / 2, memory.floats(op.sums), [=](int64_t i, int64_t c) {
    const float distance = x[i] - center[c];
    return std::pair{distance, distance * distance};
  });
}

SCALESCOPE_VECTORIZED void run(const SyncBatchNormForward& op, const MemoryView& memory) {
  const int64_t channels = op.scale.count;
  const SharedMoments finish = shared_moments(op, memory);
  for (int64_t c = 0; c < channels; ++c) finish(c);
  const float* x = memory.floats(op.x);
  const float* scale = memory.floats(op.scale);
  const float* shift = memory.floats(op.shift);
  const float* saved = memory.floats(op.saved);
  map_channels(op.x.count, channels, memory.floats(op.y), [=](int64_t i, int64_t c) {
    return (x[i] - saved[c]) * saved[channels + c] * scale[c] + shift[c];
  });
  apply_epilogue(op.epilogue, op.y, memory);
}

SCALESCOPE_VECTORIZED void run(const BatchNormGradientSums& op, const MemoryView& memory) {
  const int64_t channels = op.dscale.count;
  const float* x = memory.floats(op.x);
  const float* dy = memory.floats(op.dy);
  const float* saved = memory.floats(op.saved);
  float* sums = memory.floats(op.sums);
  through_gate(op.gate, dy, memory, [&](auto gradient) {
    sum_channels(op.x.count, channels, sums, [=](int64_t i, int64_t c) {
      return std::pair{gradient(i) * (x[i] - saved[c]) * saved[channels + c], gradient(i)};
    });
  });
  if (op.gate.dresidual)
    run(ActivationBackward{Activation::relu, op.gate.y, op.dy, op.gate.dresidual}, memory);
  std::copy_n(sums, channels, memory.floats(op.dscale));
  std::copy_n(sums + channels, channels, memory.floats(op.dshift));
}

SCALESCOPE_VECTORIZED void run(const SyncBatchNormBackward& op, const MemoryView& memory) {
  const int64_t channels = op.scale.count;
  const float share = 1 / static_cast<float>(op.rows);
  const float* x = memory.floats(op.x);
  const float* dy = memory.floats(op.dy);
  const float* sums = memory.floats(op.sums);
  const float* scale = memory.floats(op.scale);
  const float* saved = memory.floats(op.saved);
  through_gate(op.gate, dy, memory, [&](auto gradient) {
    map_channels(op.x.count, channels, memory.floats(op.dx), [=](int64_t i, int64_t c) {
      const float normalized = (x[i] - saved[c]) * saved[channels + c];
      return scale[c] * saved[channels + c] *
             (gradient(i) - share * (sums[channels + c] + normalized * sums[c]));
    });
  });
}

}  // namespace scalescope::engine::loops
