#include <algorithm>

#include "engine/backends/arithmetic.h"
#include "engine/backends/kernels/loops/loops.h"
#include "engine/plan/random.h"

namespace scalescope::engine::loops {
namespace {

/// Calls loop(function) with a constant, so that each function gets a loop of its own with no branch.
template <class Loop>
void specialize(Activation function, Loop loop) {
  switch (function) {
    case Activation::relu: return loop(Activation::relu);
    case Activation::hard_tanh: return loop(Activation::hard_tanh);
    case Activation::sigmoid: return loop(Activation::sigmoid);
  }
}

}  // namespace

SCALESCOPE_VECTORIZED void add_scaled(float a, const float* x, float* y, int64_t count) {
  for (int64_t i = 0; i < count; ++i) y[i] += a * x[i];
}

SCALESCOPE_VECTORIZED void run(const ActivationForward& op, const MemoryView& memory) {
  const float* x = memory.floats(op.x);
  float* y = memory.floats(op.y);
  specialize(op.function, [&](Activation function) {
    for (int64_t i = 0; i < op.y.count; ++i) y[i] = activate(function, x[i]);
  });
}

SCALESCOPE_VECTORIZED void run(const ActivationBackward& op, const MemoryView& memory) {
  const float* y = memory.floats(op.y);
  const float* dy = memory.floats(op.dy);
  float* dx = memory.floats(op.dx);
  specialize(op.function, [&](Activation function) {
    for (int64_t i = 0; i < op.dx.count; ++i) dx[i] = activation_gradient(function, y[i], dy[i]);
  });
}

SCALESCOPE_VECTORIZED void run(const Axpby& op, const MemoryView& memory) {
  const float a = op.a;
  const float b = op.b;
  const float* x = memory.floats(op.x);
  float* y = memory.floats(op.y);
  if (b == 0) {
    for (int64_t i = 0; i < op.y.count; ++i) y[i] = a * x[i];
  } else {
    for (int64_t i = 0; i < op.y.count; ++i) y[i] = a * x[i] + b * y[i];
  }
}

SCALESCOPE_VECTORIZED void run(const Add& op, const MemoryView& memory) {
  const float* left = memory.floats(op.left);
  const float* right = memory.floats(op.right);
  float* sum = memory.floats(op.sum);
  for (int64_t i = 0; i < op.sum.count; ++i) sum[i] = left[i] + right[i];
}

SCALESCOPE_VECTORIZED void run(const Fill& op, const MemoryView& memory) {
  std::fill_n(memory.floats(op.y), op.y.count, op.value);
}

SCALESCOPE_VECTORIZED void run(const RandomFill& op, const MemoryView& memory) {
  const float bound = op.bound;
  float* y = memory.floats(op.y);
  for (int64_t i = 0; i < op.y.count; ++i) y[i] = bound * uniform(op.seed, op.first + i);
}

}  // namespace scalescope::engine::loops
