#pragma once

// A thread takes one label with all its logits, which suits the many rows and few classes of a segmentation.

#include <cmath>

#include "engine/backends/arithmetic.h"
#include "engine/backends/cuda/kernels/primitives.h"

namespace scalescope::engine::cuda {

SCALESCOPE_ELEMENTWISE int32_t first_largest(const float* logits, int32_t classes) {
  int32_t best = 0;
  float largest = logits[0];
  for (int32_t c = 1; c < classes; ++c) {
    if (logits[c] > largest) {
      largest = logits[c];
      best = c;
    }
  }
  return best;
}

/// Returns the label's loss. `dlogits` may be null.
SCALESCOPE_ELEMENTWISE float softmax_entropy(const float* __restrict logits, int32_t classes, int32_t label,
                                             float weight, float* __restrict dlogits) {
  SoftmaxRow row{logits[first_largest(logits, classes)], 0};
  for (int32_t c = 0; c < classes; ++c) row.sum += expf(logits[c] - row.largest);
  if (dlogits != nullptr) {
    for (int32_t c = 0; c < classes; ++c) dlogits[c] = weight * softmax_gradient(row, logits[c], c == label);
  }
  return softmax_loss(row, logits[label]);
}

void launch(const CrossEntropy& op, const MemoryView& memory, const Queue& queue) {
  const bool binary = op.kind == LossKind::binary;
  const auto classes = static_cast<int32_t>(binary ? 2 : op.logits.count / op.labels.count);
  const float weight = op.weight;
  const int32_t* labels = memory.ints(op.labels);
  const float* logits = memory.floats(op.logits);
  float* dlogits = memory.floats(op.dlogits);
  float* loss = memory.floats(op.loss);
  LabelFault* fault = queue.fault;
  reduce<double>(
      queue, op.labels.count,
      [=] __device__(int64_t i) -> double {
        const int32_t label = labels[i];
        if (label < 0 || label >= classes) {
          *fault = {label, classes};
          return 0;
        }
        if (!binary) {
          return softmax_entropy(logits + i * classes, classes, label, weight,
                                 dlogits == nullptr ? nullptr : dlogits + i * classes);
        }
        if (dlogits != nullptr) dlogits[i] = weight * binary_gradient(logits[i], static_cast<float>(label));
        return binary_loss(logits[i], static_cast<float>(label));
      },
      [=] __device__(double sum) { *loss = static_cast<float>(weight * sum); });
}

void launch(const DetectionLoss& op, const MemoryView& memory, const Queue& queue) {
  const Predictions anchors = predictions_of(LossKind::detection, op.logits, op.labels);
  const float weight = op.weight;
  const int32_t* labels = memory.ints(op.labels);
  const float* boxes = memory.floats(op.labels) + 1;
  const float* logits = memory.floats(op.logits);
  float* dlogits = memory.floats(op.dlogits);
  float* loss = memory.floats(op.loss);
  LabelFault* fault = queue.fault;
  reduce<double>(
      queue, anchors.count,
      [=] __device__(int64_t i) -> double {
        const int32_t label = labels[i * anchors.labels];
        if (label < 0 || label >= anchors.classes) {
          *fault = {label, anchors.classes};
          return 0;
        }
        const float* own = logits + i * anchors.logits;
        float* gradients = dlogits == nullptr ? nullptr : dlogits + i * anchors.logits;
        return softmax_entropy(own, anchors.classes, label, weight, gradients) +
               box_loss(own + anchors.classes, boxes + i * anchors.labels, label > 0, weight,
                        gradients == nullptr ? nullptr : gradients + anchors.classes);
      },
      [=] __device__(double sum) { *loss = static_cast<float>(weight * sum); });
}

void launch(const CountCorrect& op, const MemoryView& memory, const Queue& queue) {
  const bool binary = op.kind == LossKind::binary;
  const Predictions predictions = predictions_of(op.kind, op.logits, op.labels);
  const int32_t* labels = memory.ints(op.labels);
  const float* logits = memory.floats(op.logits);
  int32_t* correct = memory.ints(op.correct);
  reduce<int32_t>(
      queue, predictions.count,
      [=] __device__(int64_t i) {
        const int32_t predicted = binary
                                      ? int32_t{logits[i] > 0}
                                      : first_largest(logits + i * predictions.logits, predictions.classes);
        return int32_t{predicted == labels[i * predictions.labels]};
      },
      [=] __device__(int32_t sum) { *correct = sum; });
}

}  // namespace scalescope::engine::cuda
