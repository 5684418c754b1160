#include "engine/layers/layer_type.h"

// Every type of layer, in the order of docs/reference/models.md. The file of its kind defines NAME_type().
// clang-format off
#define SCALESCOPE_LAYERS(X) \
  X(conv) \
  X(dense) \
  X(batch_norm) \
  X(layer_norm) \
  X(rms_norm) \
  X(relu) \
  X(hard_tanh) \
  X(sigmoid) \
  X(max_pool) \
  X(average_pool) \
  X(global_average_pool) \
  X(upsample) \
  X(concat) \
  X(pad_channels) \
  X(add) \
  X(flatten) \
  X(embedding) \
  X(l2) \
  X(box_head) \
  X(anchors) \
  X(token_embedding) \
  X(positions) \
  X(linear) \
  X(gelu) \
  X(swiglu) \
  X(rotary) \
  X(attention)
// clang-format on

namespace scalescope::engine {

#define SCALESCOPE_DECLARE_LAYER(name) LayerType name##_type();
SCALESCOPE_LAYERS(SCALESCOPE_DECLARE_LAYER)

const std::vector<LayerType>& layer_types() {
#define SCALESCOPE_LIST_LAYER(name) name##_type(),
  static const std::vector<LayerType> types{SCALESCOPE_LAYERS(SCALESCOPE_LIST_LAYER)};
  return types;
}

}  // namespace scalescope::engine
