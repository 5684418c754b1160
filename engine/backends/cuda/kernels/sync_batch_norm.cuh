#pragma once

#include "engine/backends/arithmetic.h"
#include "engine/backends/cuda/kernels/batch_norm.cuh"
#include "engine/backends/cuda/kernels/primitives.h"

namespace scalescope::engine::cuda {

void launch(const BatchNormSums& op, const MemoryView& memory, const Queue& queue) {
  const int64_t channels = op.sums.count / 2;
  const float* x = memory.floats(op.x);
  const float* center = memory.floats(op.running);
  float* sums = memory.floats(op.sums);
  reduce_columns<SumPair>(
      queue, op.x.count / channels, channels,
      [=] __device__(int64_t i, int64_t c) {
        const float distance = x[i] - center[c];
        return SumPair{distance, distance * distance};
      },
      [=] __device__(int64_t c, SumPair pair) {
        sums[c] = pair.first;
        sums[channels + c] = pair.second;
      });
}

void launch(const SyncBatchNormForward& op, const MemoryView& memory, const Queue& queue) {
  const auto channels = static_cast<Index>(op.scale.count);
  const float* x = memory.floats(op.x);
  const float* scale = memory.floats(op.scale);
  const float* shift = memory.floats(op.shift);
  const float* saved = memory.floats(op.saved);
  for_each(queue, op.scale.count, shared_moments(op, memory));
  transform(queue, memory.floats(op.y), op.y.count, [=] __device__(int64_t i) {
    const Index c = static_cast<Index>(i) % channels;
    return (x[i] - saved[c]) * saved[channels + c] * scale[c] + shift[c];
  });
}

void launch(const BatchNormGradientSums& op, const MemoryView& memory, const Queue& queue) {
  const int64_t channels = op.dscale.count;
  const float* x = memory.floats(op.x);
  const float* dy = memory.floats(op.dy);
  const float* saved = memory.floats(op.saved);
  float* sums = memory.floats(op.sums);
  float* dscale = memory.floats(op.dscale);
  float* dshift = memory.floats(op.dshift);
  reduce_columns<SumPair>(
      queue, op.x.count / channels, channels,
      [=] __device__(int64_t i, int64_t c) { return SumPair{dy[i] * (x[i] - saved[c]), dy[i]}; },
      [=] __device__(int64_t c, SumPair pair) {
        sums[c] = dscale[c] = pair.first * saved[channels + c];
        sums[channels + c] = dshift[c] = pair.second;
      });
}

void launch(const SyncBatchNormBackward& op, const MemoryView& memory, const Queue& queue) {
  const auto channels = static_cast<Index>(op.scale.count);
  const float share = 1 / static_cast<float>(op.rows);
  const float* x = memory.floats(op.x);
  const float* dy = memory.floats(op.dy);
  const float* sums = memory.floats(op.sums);
  const float* scale = memory.floats(op.scale);
  const float* saved = memory.floats(op.saved);
  transform(queue, memory.floats(op.dx), op.dx.count, [=] __device__(int64_t i) {
    const Index c = static_cast<Index>(i) % channels;
    const float normalized = (x[i] - saved[c]) * saved[channels + c];
    return scale[c] * saved[channels + c] * (dy[i] - share * (sums[channels + c] + normalized * sums[c]));
  });
}

}  // namespace scalescope::engine::cuda
