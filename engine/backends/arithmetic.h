#pragma once

// The arithmetic on one element, written once for the loops on a core and the kernels on a GPU.

#include <cmath>
#include <cstdint>

#include "engine/plan/ops.h"

#ifdef __CUDACC__
#define SCALESCOPE_ELEMENTWISE __host__ __device__ __forceinline__
#else
#define SCALESCOPE_ELEMENTWISE [[gnu::always_inline]] inline
#endif

namespace scalescope::engine {

SCALESCOPE_ELEMENTWISE float sigmoid(float x) {
  return 1 / (1 + expf(-x));
}

/// NaN passes through, so that a run that diverges shows it.
SCALESCOPE_ELEMENTWISE float activate(Activation function, float x) {
  if (function == Activation::relu) return x < 0 ? 0 : x;
  if (function == Activation::hard_tanh) return x < -1 ? -1 : (x > 1 ? 1 : x);
  return sigmoid(x);
}

/// dx, from the activation's result.
SCALESCOPE_ELEMENTWISE float activation_gradient(Activation function, float y, float dy) {
  if (function == Activation::relu) return y > 0 ? dy : 0;
  if (function == Activation::hard_tanh) return fabsf(y) < 1 ? dy : 0;
  return dy * y * (1 - y);
}

/// In a form that cannot overflow.
SCALESCOPE_ELEMENTWISE float binary_loss(float logit, float label) {
  return fmaxf(logit, 0) - logit * label + log1pf(expf(-fabsf(logit)));
}
SCALESCOPE_ELEMENTWISE float binary_gradient(float logit, float label) {
  return sigmoid(logit) - label;
}

/// What softmax needs to know of a row: its largest logit, and the sum of exp(logit - largest).
struct SoftmaxRow {
  float largest = 0;
  float sum = 0;
};
SCALESCOPE_ELEMENTWISE float softmax_loss(const SoftmaxRow& row, float logit_of_label) {
  return logf(row.sum) - (logit_of_label - row.largest);
}
SCALESCOPE_ELEMENTWISE float softmax_gradient(const SoftmaxRow& row, float logit, bool is_label) {
  return expf(logit - row.largest) / row.sum - (is_label ? 1.0F : 0.0F);
}

/// An update rule with one step's values folded in, so that an element costs at most one division.
class Stepper {
 public:
  SCALESCOPE_ELEMENTWISE Stepper(const UpdateRule& rule, const float* step_values)
      : rule_(rule),
        rate_(step_values[0]),
        corrected_rate_(step_values[0] / step_values[1]),
        inverse_correction2_(1 / step_values[2]) {}

  SCALESCOPE_ELEMENTWISE void descend(float gradient, float& weight) const {
    weight -= rate_ * (gradient + rule_.l2 * weight);
  }

  SCALESCOPE_ELEMENTWISE void descend_with_momentum(float gradient, float& weight, float& first) const {
    const float g = gradient + rule_.l2 * weight;
    first = rule_.momentum * first + g;
    weight -= rate_ * (rule_.nesterov ? g + rule_.momentum * first : first);
  }

  SCALESCOPE_ELEMENTWISE void adam(float gradient, float& weight, float& first, float& second) const {
    const float g = gradient + rule_.l2 * weight;
    first = rule_.beta1 * first + (1 - rule_.beta1) * g;
    second = rule_.beta2 * second + (1 - rule_.beta2) * g * g;
    weight -= corrected_rate_ * first / (sqrtf(second * inverse_correction2_) + rule_.epsilon);
  }

 private:
  UpdateRule rule_;
  float rate_;
  float corrected_rate_;
  float inverse_correction2_;
};

/// For each of `Count` elements, the first bin whose limit exceeds it, or the last. The search takes the
/// same path for every element, so it has no branch to mispredict and no threads that diverge. A core
/// searches for several at once, to overlap their loads.
template <int Count>
SCALESCOPE_ELEMENTWISE void find_bins(const float* x, const float* limits, int32_t bins, int32_t* found) {
  for (int i = 0; i < Count; ++i) found[i] = 0;
  for (int32_t candidates = bins; candidates > 1;) {
    const int32_t half = candidates / 2;
    const float* middle = limits + half - 1;
    for (int i = 0; i < Count; ++i) found[i] += half & -static_cast<int32_t>(!(x[i] < middle[found[i]]));
    candidates -= half;
  }
}

}  // namespace scalescope::engine
