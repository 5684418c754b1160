#pragma once

// `saved` holds the batch's means, then its inverse deviations.

#include <cmath>

#include "engine/backends/arithmetic.h"
#include "engine/backends/cuda/kernels/primitives.h"

namespace scalescope::engine::cuda {

/// With no initializers, so that it may live in shared memory.
struct SumPair {
  float first;
  float second;

  SCALESCOPE_ELEMENTWISE SumPair operator+(const SumPair& other) const {
    return {first + other.first, second + other.second};
  }
};

// One pass gives both moments. It sums distances from the first row, so a large mean costs no precision.
void measure_batch(const BatchNormForward& op, const MemoryView& memory, const Queue& queue) {
  const int64_t channels = op.scale.count;
  const int64_t rows = op.x.count / channels;
  const auto samples = static_cast<float>(rows);
  const float unbias = rows > 1 ? samples / (samples - 1) : 1;
  const float epsilon = op.epsilon;
  const float momentum = op.momentum;
  const float* x = memory.floats(op.x);
  float* saved = memory.floats(op.saved);
  float* running = memory.floats(op.running);
  reduce_columns<SumPair>(
      queue, rows, channels,
      [=] __device__(int64_t i, int64_t channel) {
        const float distance = x[i] - x[channel];
        return SumPair{distance, distance * distance};
      },
      [=] __device__(int64_t channel, SumPair sums) {
        const float distance = sums.first / samples;
        const float mean = x[channel] + distance;
        const float variance = fmaxf(sums.second / samples - distance * distance, 0);
        saved[channel] = mean;
        saved[channels + channel] = 1 / sqrtf(variance + epsilon);
        if (running == nullptr) return;
        running[channel] += momentum * (mean - running[channel]);
        running[channels + channel] += momentum * (variance * unbias - running[channels + channel]);
      });
}

void launch(const BatchNormForward& op, const MemoryView& memory, const Queue& queue) {
  const auto channels = static_cast<Index>(op.scale.count);
  const float epsilon = op.epsilon;
  const float* x = memory.floats(op.x);
  const float* scale = memory.floats(op.scale);
  const float* shift = memory.floats(op.shift);
  const float* moments = memory.floats(op.saved ? op.saved : op.running);
  float* y = memory.floats(op.y);
  if (op.saved) {
    measure_batch(op, memory, queue);
    transform(queue, y, op.y.count, [=] __device__(int64_t i) {
      const Index c = static_cast<Index>(i) % channels;
      return (x[i] - moments[c]) * moments[channels + c] * scale[c] + shift[c];
    });
  } else {
    transform(queue, y, op.y.count, [=] __device__(int64_t i) {
      const Index c = static_cast<Index>(i) % channels;
      return (x[i] - moments[c]) / sqrtf(moments[channels + c] + epsilon) * scale[c] + shift[c];
    });
  }
}

void launch(const BatchNormBackward& op, const MemoryView& memory, const Queue& queue) {
  const auto channels = static_cast<Index>(op.scale.count);
  const int64_t rows = op.x.count / channels;
  const float share = 1 / static_cast<float>(rows);
  const float* x = memory.floats(op.x);
  const float* dy = memory.floats(op.dy);
  const float* scale = memory.floats(op.scale);
  const float* means = memory.floats(op.saved);
  const float* inverse_deviations = means + channels;
  float* dscale = memory.floats(op.dscale);
  float* dshift = memory.floats(op.dshift);
  reduce_columns<SumPair>(
      queue, rows, channels,
      [=] __device__(int64_t i, int64_t c) { return SumPair{dy[i], dy[i] * (x[i] - means[c])}; },
      [=] __device__(int64_t c, SumPair sums) {
        dshift[c] = sums.first;
        dscale[c] = sums.second * inverse_deviations[c];
      });
  transform(queue, memory.floats(op.dx), op.dx.count, [=] __device__(int64_t i) {
    const Index c = static_cast<Index>(i) % channels;
    const float normalized = (x[i] - means[c]) * inverse_deviations[c];
    return scale[c] * inverse_deviations[c] * (dy[i] - share * (dshift[c] + normalized * dscale[c]));
  });
}

}  // namespace scalescope::engine::cuda
