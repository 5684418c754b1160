#pragma once

#include <functional>

#include "engine/backends/cuda/operations/algorithms.h"
#include "engine/plan/ops.h"

namespace scalescope::engine::cuda {

/// Queues an operation on its lane, which must have been entered.
using Task = std::function<void(const MemoryView&)>;

/// Reserves scratch space, and hands a convolution to `chooser`. All three must outlive the task.
Task prepare_operation(const Op& op, Lane& lane, AlgorithmChooser& chooser);

// With cuDNN.
Task prepare_task(const ConvForward& op, Lane& lane, AlgorithmChooser& chooser);
Task prepare_task(const ConvBackwardData& op, Lane& lane, AlgorithmChooser& chooser);
Task prepare_task(const ConvBackwardWeights& op, Lane& lane, AlgorithmChooser& chooser);

// With cuBLAS.
Task prepare_task(const DenseForward& op, Lane& lane);
Task prepare_task(const DenseBackwardData& op, Lane& lane);
Task prepare_task(const DenseBackwardWeights& op, Lane& lane);

}  // namespace scalescope::engine::cuda
