#include "engine/planner/network.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <span>
#include <utility>

namespace scalescope::engine {
namespace {

Span slice(const Span& whole, const Extent& extent) {
  return extent.count == 0 ? Span{} : whole.part(extent.offset, extent.count);
}

class NetworkBuilder {
 public:
  NetworkBuilder(Workspace& workspace, Replica& replica)
      : workspace_(workspace),
        replica_(replica),
        model_(workspace.job.model),
        tensors_(model_.layers.size()),
        network_{.backward = std::vector<std::vector<Op>>(tensors_.size()),
                 .rows = std::vector<Span>(tensors_.size()),
                 .row_gradients = std::vector<Span>(tensors_.size())} {}

  Network build() && {
    if (std::ranges::count(model_.layers, LayerKind::l2, &Layer::kind) > 0) {
      replica_.penalty = allocate("activity penalty", 1);
      network_.forward.emplace_back(Fill{0, replica_.penalty});
    }
    find_lifetimes();
    for (size_t index = 0; index < tensors_.size(); ++index) {
      add_forward(index);
      release_inputs(index);
    }
    add_loss();
    if (training()) {
      for (size_t index = tensors_.size(); index-- > 0;) add_backward(index);
    }
    return std::move(network_);
  }

 private:
  struct Tensor {
    Span value;
    Span gradient;  // Absent until a later layer's backward pass has written it.
    Span saved;     // Batch norm's.
    bool needs_gradient = false;
    bool kept = false;  // Past the forward pass. Otherwise the value's buffer is borrowed.
    size_t unread = 0;  // By layers of the forward pass.
  };

  bool training() const { return workspace_.job.training; }
  Span allocate(std::string name, int64_t count) {
    return workspace_.allocate(replica_, std::move(name), count);
  }
  Span weights(const Extent& extent) const { return slice(replica_.weights, extent); }
  Span gradients(const Extent& extent) const { return slice(replica_.gradients, extent); }

  /// Scaling each sample by the global batch makes the plain sum over devices right for uneven shares.
  float per_sample() const { return 1 / static_cast<float>(workspace_.job.global_batch); }

  Window window_of(const Layer& layer) const {
    Window window = layer.window;
    window.batch = replica_.samples;
    return window;
  }
  const Shape& input_shape(const Layer& layer) const { return model_.layers[layer.inputs[0]].shape; }
  DenseShape dense_of(const Layer& layer) const {
    return {replica_.samples, input_shape(layer).elements(), layer.shape.channels};
  }
  UpsampleShape upsample_of(const Layer& layer) const {
    const Shape& in = input_shape(layer);
    return {replica_.samples, in.height, in.width, in.channels, layer.factor};
  }

  /// Backward reads an activation's output but not its input, so in a network of convolution, batch norm
  /// and ReLU a third or more of the values are dead once the next layer has run.
  void find_lifetimes() {
    for (size_t index = 0; index < tensors_.size(); ++index) {
      const Layer& layer = model_.layers[index];
      const auto is_one_of = [&](std::initializer_list<LayerKind> kinds) {
        return std::ranges::count(kinds, layer.kind) > 0;
      };
      using enum LayerKind;
      tensors_[index].kept = is_one_of({input, activation, pool, flatten, embedding, l2});
      for (const size_t source : layer.inputs) {
        tensors_[source].kept |= !is_one_of({activation, upsample, concat, add});
        ++tensors_[source].unread;
      }
    }
    tensors_.back().kept = true;
  }

  void release_inputs(size_t index) {
    for (const size_t input : model_.layers[index].inputs) {
      Tensor& tensor = tensors_[input];
      if (--tensor.unread == 0 && !tensor.kept) give_back(tensor.value);
    }
  }

  Span output_of(size_t index) {
    const Layer& layer = model_.layers[index];
    const int64_t count = replica_.samples * layer.shape.elements();
    if (layer.kind == LayerKind::input) return replica_.inputs[index].part(0, count);
    if (layer.kind == LayerKind::flatten || layer.kind == LayerKind::l2)
      return tensors_[layer.inputs[0]].value;
    if (!tensors_[index].kept) return borrow(count);
    if (layer.kind != LayerKind::embedding) return allocate(layer.name, count);

    const int64_t padded = workspace_.most_samples() * layer.shape.elements();
    network_.rows[index] = allocate(layer.name, padded);
    if (training()) network_.row_gradients[index] = allocate(layer.name + " gradient", padded);
    return network_.rows[index].part(0, count);
  }

  void add_forward(size_t index) {
    const Layer& layer = model_.layers[index];
    Tensor& tensor = tensors_[index];
    const Span y = tensor.value = output_of(index);
    if (layer.kind == LayerKind::input) return;
    tensor.needs_gradient =
        layer.weights.count > 0 || layer.kind == LayerKind::embedding ||
        std::ranges::any_of(layer.inputs, [&](size_t in) { return tensors_[in].needs_gradient; });

    const Span x = tensors_[layer.inputs[0]].value;
    const auto emit = [&](const Op& op) { network_.forward.push_back(op); };
    switch (layer.kind) {
      case LayerKind::conv:
        return emit(ConvForward{window_of(layer), x, weights(layer.weights), weights(layer.bias), y});
      case LayerKind::dense:
        return emit(DenseForward{dense_of(layer), x, weights(layer.weights), weights(layer.bias), y});
      case LayerKind::batch_norm:
        if (training()) tensor.saved = allocate(layer.name + " saved", layer.running.count);
        return emit(BatchNormForward{.x = x,
                                     .scale = weights(layer.weights),
                                     .shift = weights(layer.bias),
                                     .running = slice(replica_.running, layer.running),
                                     .saved = tensor.saved,
                                     .y = y});
      case LayerKind::activation: return emit(ActivationForward{layer.activation, x, y});
      case LayerKind::pool: return emit(PoolForward{layer.pooling, window_of(layer), x, y});
      case LayerKind::upsample: return emit(UpsampleForward{upsample_of(layer), x, y});
      case LayerKind::concat:
        for (int64_t column = 0; const size_t input : layer.inputs) {
          const int64_t columns = model_.layers[input].shape.channels;
          emit(CopyColumns{replica_.samples * layer.shape.pixels(), columns, 0, column, tensors_[input].value,
                           y});
          column += columns;
        }
        return;
      case LayerKind::add:
        emit(Add{x, tensors_[layer.inputs[1]].value, y});
        for (const size_t input : std::span(layer.inputs).subspan(2))
          emit(Axpby{1, 1, tensors_[input].value, y});
        return;
      case LayerKind::l2: return emit(SumSquares{layer.coefficient * per_sample(), x, replica_.penalty});
      case LayerKind::input:
      case LayerKind::flatten:
      case LayerKind::embedding: return;
    }
  }

  void add_loss() {
    Tensor& output = tensors_.back();
    replica_.logits = output.value;
    replica_.loss = allocate("loss", 1);
    if (training()) output.gradient = borrow(output.value.count);
    const float weight = per_sample() / static_cast<float>(model_.labels_per_sample());
    network_.forward.emplace_back(
        CrossEntropy{model_.loss, weight, output.value, replica_.labels, replica_.loss, output.gradient});
  }

  /// Short-lived values and gradients are on one stream, so their buffers go round: the smallest that fits.
  Span borrow(int64_t count) {
    const auto idle = idle_.lower_bound(count);
    if (idle == idle_.end()) return allocate("short-lived activations", count);
    return {idle_.extract(idle).mapped(), 0, count};
  }
  void give_back(const Span& span) { idle_.emplace(workspace_.plan.buffers[span.buffer].count, span.buffer); }

  /// Hands `gradient`, a borrowed buffer, to `input`. Where the graph forks, gradients add up.
  void deliver(std::vector<Op>& ops, size_t input, const Span& gradient) {
    Tensor& tensor = tensors_[input];
    if (!tensor.gradient) {
      tensor.gradient = gradient;
      return;
    }
    ops.emplace_back(Axpby{1, 1, gradient, tensor.gradient});
    give_back(gradient);
  }

  void add_backward(size_t index) {
    const Layer& layer = model_.layers[index];
    const Tensor& tensor = tensors_[index];
    if (!tensor.needs_gradient) return;
    std::vector<Op>& ops = network_.backward[index];
    const Span x = tensors_[layer.inputs[0]].value;
    const Span dy = tensor.gradient;

    // `make` gives the operation that writes one input's gradient into dx.
    const auto propagate = [&](size_t input, const auto& make) {
      if (!tensors_[input].needs_gradient) return;
      const Span dx = borrow(tensors_[input].value.count);
      ops.emplace_back(make(dx));
      deliver(ops, input, dx);
    };
    const size_t first = layer.inputs[0];
    switch (layer.kind) {
      case LayerKind::conv:
        ops.emplace_back(
            ConvBackwardWeights{window_of(layer), x, dy, gradients(layer.weights), gradients(layer.bias)});
        propagate(first, [&](Span dx) {
          return ConvBackwardData{window_of(layer), dy, weights(layer.weights), dx};
        });
        break;
      case LayerKind::dense:
        ops.emplace_back(
            DenseBackwardWeights{dense_of(layer), x, dy, gradients(layer.weights), gradients(layer.bias)});
        propagate(first, [&](Span dx) {
          return DenseBackwardData{dense_of(layer), dy, weights(layer.weights), dx};
        });
        break;
      case LayerKind::batch_norm: {
        // One operation gives all three gradients, so it runs even where nothing needs dx.
        const Span dx = borrow(x.count);
        ops.emplace_back(BatchNormBackward{.x = x,
                                           .dy = dy,
                                           .scale = weights(layer.weights),
                                           .saved = tensor.saved,
                                           .dx = dx,
                                           .dscale = gradients(layer.weights),
                                           .dshift = gradients(layer.bias)});
        deliver(ops, first, dx);
        break;
      }
      case LayerKind::activation:
        propagate(first, [&](Span dx) { return ActivationBackward{layer.activation, tensor.value, dy, dx}; });
        break;
      case LayerKind::pool:
        propagate(first, [&](Span dx) {
          return PoolBackward{layer.pooling, window_of(layer), x, tensor.value, dy, dx};
        });
        break;
      case LayerKind::upsample:
        propagate(first, [&](Span dx) { return UpsampleBackward{upsample_of(layer), dy, dx}; });
        break;
      case LayerKind::concat:
        for (int64_t column = 0; const size_t input : layer.inputs) {
          const int64_t columns = model_.layers[input].shape.channels;
          propagate(input, [&](Span dx) {
            return CopyColumns{replica_.samples * layer.shape.pixels(), columns, column, 0, dy, dx};
          });
          column += columns;
        }
        break;
      case LayerKind::embedding:
        ops.emplace_back(Axpby{1, 0, dy, network_.row_gradients[index].part(0, dy.count)});
        break;
      // These pass dy itself on to their first input.
      case LayerKind::add:
        for (const size_t input : std::span(layer.inputs).subspan(1)) {
          propagate(input, [&](Span dx) { return Axpby{1, 0, dy, dx}; });
        }
        return deliver(ops, first, dy);
      case LayerKind::l2:
        ops.emplace_back(Axpby{2 * layer.coefficient * per_sample(), 1, x, dy});
        return deliver(ops, first, dy);
      case LayerKind::flatten: return deliver(ops, first, dy);
      case LayerKind::input: return;
    }
    give_back(dy);
  }

  Workspace& workspace_;
  Replica& replica_;
  const Model& model_;
  std::vector<Tensor> tensors_;
  Network network_;
  std::multimap<int64_t, BufferId> idle_;  // By size.
};

}  // namespace

Network build_network(Workspace& workspace, Replica& replica) {
  const Model& model = workspace.job.model;
  replica.weights = workspace.allocate(replica, "weights", model.weight_count);
  if (workspace.job.training)
    replica.gradients = workspace.allocate(replica, "gradients", model.weight_count);
  replica.running = workspace.allocate(replica, "running statistics", model.running_count);
  initialize_weights(workspace, replica, replica.weights);
  for (const Layer& layer : model.layers) {
    const int64_t channels = layer.running.count / 2;
    if (channels > 0)
      workspace.initialize(replica, Fill{1, replica.running.part(layer.running.offset + channels, channels)});
  }
  return NetworkBuilder(workspace, replica).build();
}

void initialize_weights(Workspace& workspace, const Place& place, const Span& weights) {
  for (const Parameter& parameter : workspace.job.model.parameters) {
    const Span values = slice(weights, parameter.extent);
    if (parameter.bound > 0) {
      workspace.initialize(place,
                           RandomFill{workspace.job.seed, parameter.extent.offset, parameter.bound, values});
    } else if (parameter.constant != 0) {
      workspace.initialize(place, Fill{parameter.constant, values});
    }
  }
}

}  // namespace scalescope::engine
