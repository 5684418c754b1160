#pragma once

#include <cstddef>
#include <vector>

#include "engine/model/model.h"

namespace scalescope::engine {

/// What runs in a layer's place. A batch norm takes in the sum of two tensors and the ReLU that follow it,
/// as far as nothing else reads the values in between, which then never reach memory.
struct FusedLayer {
  /// Whose operation runs. A fused batch norm runs in the place of the last layer that it took in, when its
  /// residual is sure to be there. The places before that have none.
  const Layer* layer = nullptr;
  std::vector<size_t> inputs;  // A batch norm's second is its residual.
  bool relu = false;
};

/// Indexed like the model's layers, to which it points.
std::vector<FusedLayer> fuse_layers(const Model& model);

}  // namespace scalescope::engine
