#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/plan/ops.h"

namespace scalescope::engine {

/// The named sizes of a model or a block.
using Variables = std::map<std::string, int64_t, std::less<>>;

/// Of one sample. A flat vector is 1 x 1 x channels.
struct Shape {
  int64_t height = 1;
  int64_t width = 1;
  int64_t channels = 1;

  int64_t pixels() const { return height * width; }
  int64_t elements() const { return pixels() * channels; }
  bool operator==(const Shape&) const = default;
};

enum class LayerKind : uint8_t {
  input,
  conv,
  dense,
  batch_norm,
  activation,
  pool,
  upsample,
  concat,
  add,
  flatten,
  embedding,
  l2,
  anchors,
};

/// A stretch of the model's one flat array of weights, or of running statistics.
struct Extent {
  int64_t offset = 0;
  int64_t count = 0;
};

struct Layer {
  LayerKind kind = LayerKind::input;
  std::string name;
  std::vector<size_t> inputs;  // Earlier layers.
  Shape shape;                 // Of the output.

  Window window;  // conv and pool, for a batch of one.
  Activation activation = Activation::relu;
  Pooling pooling = Pooling::max;
  int64_t factor = 1;     // upsample
  float coefficient = 0;  // l2
  int64_t rows = 0;       // An embedding's table, and for an input of ids, the ids' bound.

  Extent weights;  // For batch_norm the scale, and `bias` is the shift.
  Extent bias;
  Extent running;

  bool holds_ids() const { return kind == LayerKind::input && rows > 0; }
};

/// A named tensor among the weights. It starts as `constant`, or uniform within +-`bound`.
struct Parameter {
  std::string name;
  Extent extent;
  float bound = 0;
  float constant = 0;
};

/// A graph with every block unrolled and every shape known. Embedding tables are not among the weights:
/// they are placed and updated on their own.
struct Model {
  std::string name;
  std::string description;
  Variables variables;
  /// The inputs come first, a layer follows its inputs, and the last layer gives the logits.
  std::vector<Layer> layers;
  size_t input_count = 0;
  LossKind loss = LossKind::softmax;
  std::vector<Parameter> parameters;  // In layer order, back to back.
  int64_t weight_count = 0;
  int64_t running_count = 0;

  const Shape& output() const { return layers.back().shape; }
  /// A detector's count the background.
  int64_t classes() const {
    if (loss == LossKind::binary) return 2;
    return output().channels - (loss == LossKind::detection ? box_offsets : 0);
  }
  /// What the loss and the accuracy are means over: one for each pixel, output or anchor.
  int64_t predictions_per_sample() const {
    return loss == LossKind::binary ? output().elements() : output().pixels();
  }
  int64_t labels_per_sample() const {
    return predictions_per_sample() * (loss == LossKind::detection ? anchor_label_count : 1);
  }

  /// Everything that trains, tables included.
  int64_t parameter_count() const {
    int64_t count = weight_count;
    for (const Layer& layer : layers) {
      if (layer.kind == LayerKind::embedding) count += layer.rows * layer.shape.channels;
    }
    return count;
  }
};

}  // namespace scalescope::engine
