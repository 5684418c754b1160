#include <algorithm>
#include <cmath>

#include "engine/backends/arithmetic.h"
#include "engine/backends/kernels/loops/loops.h"

namespace scalescope::engine::loops {
namespace {

/// The mean of term(index) over one channel's elements.
template <class Term>
float channel_mean(const Span& x, int64_t channel, int64_t channels, Term term) {
  double sum = 0;
  for (int64_t i = channel; i < x.count; i += channels) sum += term(i);
  return static_cast<float>(sum * static_cast<double>(channels) / static_cast<double>(x.count));
}

}  // namespace

void update_running_moments(const BatchNormForward& op, const MemoryView& memory) {
  const int64_t channels = op.scale.count;
  const int64_t rows = op.x.count / channels;
  const float unbias = static_cast<float>(rows) / static_cast<float>(std::max<int64_t>(rows - 1, 1));
  const float* saved = memory.floats(op.saved);
  float* running = memory.floats(op.running);
  for (int64_t i = 0; i < op.running.count; ++i) {
    running[i] += op.momentum * (saved[i] * (i < channels ? 1 : unbias) - running[i]);
  }
}

SCALESCOPE_VECTORIZED void apply_epilogue(const NormEpilogue& epilogue, const Span& y,
                                          const MemoryView& memory) {
  if (!epilogue.residual && !epilogue.relu) return;
  const Epilogue finish = epilogue_of(epilogue, memory);
  float* values = memory.floats(y);
  for (int64_t i = 0, count = y.count; i < count; ++i) values[i] = finish(values[i], i);
}

Span gated_gradient(const BatchNormBackward& op) {
  if (!op.gate.y) return op.dy;
  return op.gate.dresidual ? op.gate.dresidual : op.dx;
}

void apply_gate(const BatchNormBackward& op, const MemoryView& memory) {
  if (op.gate.y) run(ActivationBackward{Activation::relu, op.gate.y, op.dy, gated_gradient(op)}, memory);
}

void run(const BatchNormForward& op, const MemoryView& memory) {
  const int64_t channels = op.scale.count;
  const float* x = memory.floats(op.x);
  float* y = memory.floats(op.y);
  float* means = memory.floats(op.saved ? op.saved : op.running);
  float* variances = means + channels;
  for (int64_t c = 0; c < channels; ++c) {
    if (op.saved) {
      means[c] = channel_mean(op.x, c, channels, [&](int64_t i) { return x[i]; });
      variances[c] =
          channel_mean(op.x, c, channels, [&](int64_t i) { return (x[i] - means[c]) * (x[i] - means[c]); });
    }
    const float gain = memory.floats(op.scale)[c] / std::sqrt(variances[c] + op.epsilon);
    const float shift = memory.floats(op.shift)[c];
    for (int64_t i = c; i < op.x.count; i += channels) y[i] = (x[i] - means[c]) * gain + shift;
  }
  apply_epilogue(op.epilogue, op.y, memory);
  if (op.saved) update_running_moments(op, memory);
}

void run(const BatchNormBackward& op, const MemoryView& memory) {
  const int64_t channels = op.scale.count;
  const int64_t rows = op.x.count / channels;
  const float* x = memory.floats(op.x);
  apply_gate(op, memory);
  const float* dy = memory.floats(gated_gradient(op));
  const float* saved = memory.floats(op.saved);
  float* dx = memory.floats(op.dx);
  for (int64_t c = 0; c < channels; ++c) {
    const float inverse_deviation = 1 / std::sqrt(saved[channels + c] + op.epsilon);
    const auto normalized = [&](int64_t i) { return (x[i] - saved[c]) * inverse_deviation; };
    const float mean_dy = channel_mean(op.x, c, channels, [&](int64_t i) { return dy[i]; });
    const float mean_product =
        channel_mean(op.x, c, channels, [&](int64_t i) { return dy[i] * normalized(i); });
    memory.floats(op.dshift)[c] = mean_dy * static_cast<float>(rows);
    memory.floats(op.dscale)[c] = mean_product * static_cast<float>(rows);
    const float gain = memory.floats(op.scale)[c] * inverse_deviation;
    for (int64_t i = c; i < op.dx.count; i += channels)
      dx[i] = gain * (dy[i] - mean_dy - normalized(i) * mean_product);
  }
}

}  // namespace scalescope::engine::loops
