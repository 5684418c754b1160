#include <algorithm>

#include "engine/backends/kernels/loops/loops.h"

namespace scalescope::engine::loops {

void start_from_bias(const Span& bias, const Span& y, const MemoryView& memory) {
  if (!bias) return run(Fill{0, y}, memory);
  float* rows = memory.floats(y);
  const float* values = memory.floats(bias);
  for (int64_t first = 0; first < y.count; first += bias.count) std::copy_n(values, bias.count, rows + first);
}

void bias_gradient(const Span& dy, const Span& dbias, const MemoryView& memory) {
  if (!dbias) return;
  const float* rows = memory.floats(dy);
  float* sums = memory.floats(dbias);
  std::fill_n(sums, dbias.count, 0.0F);
  for (int64_t first = 0; first < dy.count; first += dbias.count)
    add_scaled(1, rows + first, sums, dbias.count);
}

void run(const DenseForward& op, const MemoryView& memory) {
  const auto [rows, inputs, outputs] = op.shape;
  const float* x = memory.floats(op.x);
  const float* weights = memory.floats(op.weights);
  float* y = memory.floats(op.y);
  start_from_bias(op.bias, op.y, memory);
  for (int64_t output = 0; output < outputs; ++output) {
    for (int64_t row = 0; row < rows; ++row) {
      y[row * outputs + output] +=
          static_cast<float>(dot(x + row * inputs, weights + output * inputs, inputs));
    }
  }
}

void run(const DenseBackwardData& op, const MemoryView& memory) {
  const auto [rows, inputs, outputs] = op.shape;
  const float* dy = memory.floats(op.dy);
  const float* weights = memory.floats(op.weights);
  float* dx = memory.floats(op.dx);
  std::fill_n(dx, op.dx.count, 0.0F);
  for (int64_t output = 0; output < outputs; ++output) {
    for (int64_t row = 0; row < rows; ++row) {
      add_scaled(dy[row * outputs + output], weights + output * inputs, dx + row * inputs, inputs);
    }
  }
}

void run(const DenseBackwardWeights& op, const MemoryView& memory) {
  const auto [rows, inputs, outputs] = op.shape;
  const float* x = memory.floats(op.x);
  const float* dy = memory.floats(op.dy);
  for (int64_t output = 0; output < outputs; ++output) {
    float* dweights = memory.floats(op.dweights) + output * inputs;
    std::fill_n(dweights, inputs, 0.0F);
    for (int64_t row = 0; row < rows; ++row)
      add_scaled(dy[row * outputs + output], x + row * inputs, dweights, inputs);
  }
  bias_gradient(op.dy, op.dbias, memory);
}

}  // namespace scalescope::engine::loops
