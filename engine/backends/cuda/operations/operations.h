#pragma once

#include <functional>

#include "engine/backends/cuda/lane.h"
#include "engine/plan/ops.h"

namespace scalescope::engine::cuda {

/// Queues an operation on its lane, which must have been entered.
using Task = std::function<void(const MemoryView&)>;

/// Chooses algorithms and reserves scratch space. The operation and the lane must outlive the task.
Task prepare_operation(const Op& op, Lane& lane);

// With cuDNN.
Task prepare_task(const ConvForward& op, Lane& lane);
Task prepare_task(const ConvBackwardData& op, Lane& lane);
Task prepare_task(const ConvBackwardWeights& op, Lane& lane);

// With cuBLAS.
Task prepare_task(const DenseForward& op, Lane& lane);
Task prepare_task(const DenseBackwardData& op, Lane& lane);
Task prepare_task(const DenseBackwardWeights& op, Lane& lane);

}  // namespace scalescope::engine::cuda
