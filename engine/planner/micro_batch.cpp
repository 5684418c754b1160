#include "engine/planner/micro_batch.h"

#include <algorithm>
#include <initializer_list>
#include <span>
#include <utility>

#include "engine/planner/fusion.h"

namespace scalescope::engine {
namespace {

class MicroBatchBuilder {
 public:
  MicroBatchBuilder(Workspace& workspace, Replica& replica, ReplicaMemory& shared, int part)
      : workspace_(workspace),
        job_(workspace.job),
        model_(job_.model),
        replica_(replica),
        shared_(shared),
        part_(part),
        own_(part_of(replica)),
        fused_(fuse_layers(model_)),
        tensors_(model_.layers.size()) {}

  MicroBatch build() && {
    shared_.activations.begin_micro_batch(own_.count);
    if (replica_.penalty && part_ == 0) emit(Fill{0, replica_.penalty});
    find_lifetimes();
    for (size_t index = 0; index < tensors_.size(); ++index) {
      if (fused_[index].layer == nullptr) continue;
      add_forward(index);
      release_inputs(index);
    }
    add_loss();
    for (size_t index = tensors_.size(); training() && index-- > 0;) {
      passes_.backward.emplace_back();
      if (fused_[index].layer != nullptr) {
        add_backward(index);
        accumulate_gradients(*fused_[index].layer);
      }
      mark_gradients_final(model_.layers[index]);
    }
    return std::move(passes_);
  }

 private:
  struct Tensor {
    Span value;
    Span gradient;     // Absent until a later layer's backward pass has written it.
    Span saved, sums;  // A batch norm's moments, and what it adds up over the devices.
    bool needs_gradient = false;
    bool kept = false;  // Past the forward pass. Otherwise the value's buffer is borrowed.
    size_t unread = 0;  // By layers of the forward pass.
  };

  bool training() const { return job_.training; }
  bool synchronized() const { return job_.sync_batch_norm && job_.devices > 1; }
  Extent part_of(const Replica& replica) const {
    return share_of(replica.samples, static_cast<int>(job_.accumulate), part_);
  }
  /// This micro-batch's part of something that the replica has for all its samples.
  Span own_part(const Span& whole, int64_t per_sample) const {
    return whole.part(own_.offset * per_sample, own_.count * per_sample);
  }
  int64_t rows_on_all_devices(const Layer& layer) {
    if (all_samples_ == 0) {
      for (const Replica& replica : workspace_.replicas) all_samples_ += part_of(replica).count;
    }
    return all_samples_ * layer.shape.pixels();
  }

  void emit(const Op& op) { passes_.forward.push_back({{op}}); }
  void emit_backward(const Op& op) { passes_.backward.back().ops.push_back(op); }
  Span borrow(int64_t count) { return shared_.activations.borrow(count); }
  void give_back(const Span& span) { shared_.activations.give_back(span); }

  Span weights(const Extent& extent) const { return slice(replica_.weights, extent); }
  Span gradients(const Layer& layer, const Extent& extent) const {
    if (part_ == 0) return slice(replica_.gradients, extent);
    return slice(shared_.layer_gradients, {extent.offset - layer.weights.offset, extent.count});
  }

  /// Scaling each sample by the global batch makes the plain sum over devices right for uneven shares.
  float per_sample() const { return 1 / static_cast<float>(job_.global_batch); }
  /// The same for gradients, which follow the job's reduction.
  float gradient_per_sample() const {
    if (job_.loss_reduction == LossReduction::mean) return per_sample();
    return job_.loss_reduction == LossReduction::sum ? 1 : 1 / static_cast<float>(replica_.samples);
  }

  /// A join is a row of blocks, one for each input: of its channels at each pixel, or for anchors, all of it.
  int64_t joined_rows(const Layer& join) const {
    return own_.count * (join.kind == LayerKind::anchors ? 1 : join.shape.pixels());
  }

  Window window_of(const Layer& layer) const {
    Window window = layer.window;
    window.batch = own_.count;
    return window;
  }
  const Shape& input_shape(const Layer& layer) const { return model_.layers[layer.inputs[0]].shape; }
  DenseShape dense_of(const Layer& layer) const {
    return {own_.count, input_shape(layer).elements(), layer.shape.channels};
  }
  UpsampleShape upsample_of(const Layer& layer) const {
    const Shape& in = input_shape(layer);
    return {own_.count, in.height, in.width, in.channels, layer.factor};
  }

  /// Backward reads an activation's output but not its input, and neither operand of a sum, so some values
  /// are dead once the next layer has run.
  void find_lifetimes() {
    for (size_t index = 0; index < tensors_.size(); ++index) {
      const FusedLayer& fused = fused_[index];
      if (fused.layer == nullptr) continue;
      const auto is_one_of = [&](std::initializer_list<LayerKind> kinds) {
        return std::ranges::count(kinds, fused.layer->kind) > 0;
      };
      using enum LayerKind;
      tensors_[index].kept = fused.relu || is_one_of({input, activation, pool, flatten, embedding, l2});
      for (const size_t source : fused.inputs) ++tensors_[source].unread;
      if (!is_one_of({input, activation, upsample, concat, add, anchors}))
        tensors_[fused.inputs[0]].kept = true;
    }
    tensors_.back().kept = true;
  }

  void release_inputs(size_t index) {
    for (const size_t input : fused_[index].inputs) {
      Tensor& tensor = tensors_[input];
      if (--tensor.unread == 0 && !tensor.kept) give_back(tensor.value);
    }
  }

  Span output_of(size_t index) {
    const Layer& layer = model_.layers[index];
    const int64_t count = own_.count * layer.shape.elements();
    if (layer.kind == LayerKind::input) return own_part(replica_.inputs[index], layer.shape.elements());
    if (layer.kind == LayerKind::flatten || layer.kind == LayerKind::l2)
      return tensors_[layer.inputs[0]].value;
    if (layer.kind == LayerKind::embedding)
      return own_part(shared_.network.rows[index], layer.shape.elements());
    return tensors_[index].kept ? shared_.activations.keep(layer.name, count) : borrow(count);
  }

  void add_forward(size_t index) {
    const Layer& layer = *fused_[index].layer;
    Tensor& tensor = tensors_[index];
    const Span y = tensor.value = output_of(index);
    if (layer.kind == LayerKind::input) return;
    tensor.needs_gradient =
        layer.weights.count > 0 || layer.kind == LayerKind::embedding ||
        std::ranges::any_of(layer.inputs, [&](size_t in) { return tensors_[in].needs_gradient; });

    const Span x = tensors_[layer.inputs[0]].value;
    switch (layer.kind) {
      case LayerKind::conv:
        return emit(ConvForward{window_of(layer), x, weights(layer.weights), weights(layer.bias), y});
      case LayerKind::dense:
        return emit(DenseForward{dense_of(layer), x, weights(layer.weights), weights(layer.bias), y});
      case LayerKind::batch_norm: return add_batch_norm(fused_[index], x, tensor);
      case LayerKind::activation: return emit(ActivationForward{layer.activation, x, y});
      case LayerKind::pool: return emit(PoolForward{layer.pooling, window_of(layer), x, y});
      case LayerKind::upsample: return emit(UpsampleForward{upsample_of(layer), x, y});
      case LayerKind::concat:
      case LayerKind::anchors:
        if (layer.inputs.size() == 1 && x.count < y.count) emit(Fill{0, y});  // It pads.
        for (int64_t column = 0; const size_t input : layer.inputs) {
          const int64_t columns = tensors_[input].value.count / joined_rows(layer);
          emit(CopyColumns{joined_rows(layer), columns, 0, column, tensors_[input].value, y});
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

  void add_batch_norm(const FusedLayer& fused, const Span& x, Tensor& tensor) {
    const Layer& layer = *fused.layer;
    const NormEpilogue epilogue{fused.inputs.size() > 1 ? tensors_[fused.inputs[1]].value : Span{},
                                fused.relu};
    const Span scale = weights(layer.weights);
    const Span shift = weights(layer.bias);
    const Span running = slice(replica_.running, layer.running);
    if (training()) tensor.saved = shared_.activations.keep(layer.name + " saved", running.count);
    if (!synchronized()) {
      return emit(BatchNormForward{.x = x,
                                   .scale = scale,
                                   .shift = shift,
                                   .running = running,
                                   .saved = tensor.saved,
                                   .y = tensor.value,
                                   .epilogue = epilogue});
    }
    tensor.sums = shared_.activations.keep(layer.name + " sums", running.count);
    passes_.forward.push_back({{BatchNormSums{x, running, tensor.sums}}, tensor.sums});
    emit(SyncBatchNormForward{.rows = rows_on_all_devices(layer),
                              .x = x,
                              .sums = tensor.sums,
                              .scale = scale,
                              .shift = shift,
                              .running = running,
                              .saved = tensor.saved,
                              .y = tensor.value,
                              .epilogue = epilogue});
  }

  /// One operation gives all the gradients, so it runs even where nothing needs dx.
  void add_batch_norm_backward(const FusedLayer& fused, const Span& x, const Tensor& tensor) {
    const bool sums = fused.inputs.size() > 1;
    const Span dx = borrow(x.count);
    ReluGate gate;
    if (fused.relu) {
      gate = {tensor.value, weights(fused.layer->weights), weights(fused.layer->bias),
              sums ? borrow(x.count) : Span{}};
    }
    emit_batch_norm_backward(*fused.layer, x, tensor, gate, dx);
    deliver(fused.inputs[0], dx);
    if (sums) deliver(fused.inputs[1], fused.relu ? gate.dresidual : tensor.gradient);
    if (!sums || fused.relu) give_back(tensor.gradient);
  }

  void emit_batch_norm_backward(const Layer& layer, const Span& x, const Tensor& tensor, const ReluGate& gate,
                                const Span& dx) {
    const Span scale = weights(layer.weights);
    const Span dscale = gradients(layer, layer.weights);
    const Span dshift = gradients(layer, layer.bias);
    if (!synchronized()) {
      return emit_backward(BatchNormBackward{.x = x,
                                             .dy = tensor.gradient,
                                             .scale = scale,
                                             .saved = tensor.saved,
                                             .dx = dx,
                                             .dscale = dscale,
                                             .dshift = dshift,
                                             .gate = gate});
    }
    emit_backward(BatchNormGradientSums{x, tensor.gradient, tensor.saved, tensor.sums, dscale, dshift, gate});
    passes_.backward.back().shared = tensor.sums;
    passes_.backward.emplace_back();
    const bool gated = static_cast<bool>(gate.dresidual);
    emit_backward(SyncBatchNormBackward{rows_on_all_devices(layer), x,
                                        gated ? gate.dresidual : tensor.gradient, tensor.sums, scale,
                                        tensor.saved, dx, gated ? ReluGate{} : gate});
  }

  void add_loss() {
    Tensor& output = tensors_.back();
    if (training()) output.gradient = borrow(output.value.count);
    const auto predictions = static_cast<float>(model_.predictions_per_sample());
    const float weight =
        gradient_per_sample() / (job_.loss_reduction == LossReduction::sum ? 1 : predictions);
    const Span labels = own_part(replica_.labels, model_.labels_per_sample());
    const Span loss = shared_.loss ? shared_.loss : replica_.loss;
    if (model_.loss == LossKind::detection) {
      emit(DetectionLoss{weight, output.value, labels, loss, output.gradient});
    } else {
      emit(CrossEntropy{model_.loss, weight, output.value, labels, loss, output.gradient});
    }
    // The replicas' losses add up to the mean, whatever the gradients follow.
    if (shared_.loss)
      emit(Axpby{per_sample() / predictions / weight, part_ == 0 ? 0.0F : 1.0F, loss, replica_.loss});
    if (job_.accumulate == 1) {
      replica_.logits = output.value;
    } else {
      emit(Axpby{1, 0, output.value, own_part(replica_.logits, model_.output().elements())});
    }
  }

  void accumulate_gradients(const Layer& layer) {
    const Extent both{layer.weights.offset, layer.weights.count + layer.bias.count};
    if (both.count > 0 && part_ > 0)
      emit_backward(Axpby{1, 1, gradients(layer, both), slice(replica_.gradients, both)});
  }

  /// In the layer's own place: a fused batch norm may have run before layers whose weights lie behind its
  /// own.
  void mark_gradients_final(const Layer& layer) {
    if (layer.weights.count > 0 && part_ + 1 == job_.accumulate)
      passes_.backward.back().final_from = layer.weights.offset;
  }

  /// Hands `gradient`, a borrowed buffer, to `input`. Where the graph forks, gradients add up.
  void deliver(size_t input, const Span& gradient) {
    Tensor& tensor = tensors_[input];
    if (!tensor.gradient) {
      tensor.gradient = gradient;
      return;
    }
    emit_backward(Axpby{1, 1, gradient, tensor.gradient});
    give_back(gradient);
  }

  void add_backward(size_t index) {
    const Layer& layer = *fused_[index].layer;
    const Tensor& tensor = tensors_[index];
    if (!tensor.needs_gradient) return;
    const Span x = tensors_[layer.inputs[0]].value;
    const Span dy = tensor.gradient;

    // `make` gives the operation that writes one input's gradient into dx.
    const auto propagate = [&](size_t input, const auto& make) {
      if (!tensors_[input].needs_gradient) return;
      const Span dx = borrow(tensors_[input].value.count);
      emit_backward(make(dx));
      deliver(input, dx);
    };
    const size_t first = layer.inputs[0];
    switch (layer.kind) {
      case LayerKind::conv:
        emit_backward(ConvBackwardWeights{window_of(layer), x, dy, gradients(layer, layer.weights),
                                          gradients(layer, layer.bias)});
        propagate(first, [&](Span dx) {
          return ConvBackwardData{window_of(layer), dy, weights(layer.weights), dx};
        });
        break;
      case LayerKind::dense:
        emit_backward(DenseBackwardWeights{dense_of(layer), x, dy, gradients(layer, layer.weights),
                                           gradients(layer, layer.bias)});
        propagate(first, [&](Span dx) {
          return DenseBackwardData{dense_of(layer), dy, weights(layer.weights), dx};
        });
        break;
      case LayerKind::batch_norm: return add_batch_norm_backward(fused_[index], x, tensor);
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
      case LayerKind::anchors:
        for (int64_t column = 0; const size_t input : layer.inputs) {
          const int64_t columns = tensors_[input].value.count / joined_rows(layer);
          propagate(input,
                    [&](Span dx) { return CopyColumns{joined_rows(layer), columns, column, 0, dy, dx}; });
          column += columns;
        }
        break;
      case LayerKind::embedding:
        emit_backward(
            Axpby{1, 0, dy, own_part(shared_.network.row_gradients[index], layer.shape.elements())});
        break;
      // These pass dy itself on to their first input.
      case LayerKind::add:
        for (const size_t input : std::span(layer.inputs).subspan(1)) {
          propagate(input, [&](Span dx) { return Axpby{1, 0, dy, dx}; });
        }
        return deliver(first, dy);
      case LayerKind::l2:
        emit_backward(Axpby{2 * layer.coefficient * gradient_per_sample(), 1, x, dy});
        return deliver(first, dy);
      case LayerKind::flatten: return deliver(first, dy);
      case LayerKind::input: return;
    }
    give_back(dy);
  }

  Workspace& workspace_;
  const Job& job_;
  const Model& model_;
  Replica& replica_;
  ReplicaMemory& shared_;
  int part_;
  Extent own_;  // Among the replica's samples.
  int64_t all_samples_ = 0;
  std::vector<FusedLayer> fused_;
  std::vector<Tensor> tensors_;
  MicroBatch passes_;
};

}  // namespace

MicroBatch build_micro_batch(Workspace& workspace, Replica& replica, ReplicaMemory& memory, int part) {
  return MicroBatchBuilder(workspace, replica, memory, part).build();
}

}  // namespace scalescope::engine
