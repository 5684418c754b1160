#include "engine/planner/fusion.h"

#include <algorithm>
#include <utility>

namespace scalescope::engine {

std::vector<FusedLayer> fuse_layers(const Model& model) {
  std::vector<size_t> readers(model.layers.size());
  for (const Layer& layer : model.layers) {
    for (const size_t input : layer.inputs) ++readers[input];
  }
  std::vector<FusedLayer> fused;
  fused.reserve(model.layers.size());
  const auto can_take_relu = [&](size_t index) {
    return fused[index].layer->kind == LayerKind::batch_norm && readers[index] == 1 && !fused[index].relu;
  };
  const auto can_take_sum = [&](size_t index) {
    return can_take_relu(index) && fused[index].inputs.size() == 1;
  };
  for (const Layer& layer : model.layers) {
    const std::vector<size_t>& inputs = layer.inputs;
    FusedLayer own{&layer, inputs};
    if (layer.kind == LayerKind::activation && layer.activation == Activation::relu &&
        can_take_relu(inputs[0])) {
      own = std::exchange(fused[inputs[0]], {});
      own.relu = true;
    } else if (layer.kind == LayerKind::add && inputs.size() == 2 &&
               std::ranges::any_of(inputs, can_take_sum)) {
      const size_t norm = can_take_sum(inputs[1]) ? 1 : 0;
      own = std::exchange(fused[inputs[norm]], {});
      own.inputs.push_back(inputs[1 - norm]);
    }
    fused.push_back(std::move(own));
  }
  return fused;
}

}  // namespace scalescope::engine
