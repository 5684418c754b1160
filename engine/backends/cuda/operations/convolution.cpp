#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <tuple>
#include <utility>

#include "engine/backends/cuda/operations/descriptors.h"
#include "engine/backends/cuda/operations/library_status.h"
#include "engine/backends/cuda/operations/operations.h"
#include "support/error.h"
#include "support/text.h"

namespace scalescope::engine::cuda {
namespace {

// cuDNN's three passes take their operands alike: two inputs, then the result.
struct ForwardPass {
  using Candidate = cudnnConvolutionFwdAlgoPerf_t;
  static constexpr const char* name = "cudnnConvolutionForward";
  static constexpr auto rank = cudnnGetConvolutionForwardAlgorithm_v7;
  static constexpr auto workspace = cudnnGetConvolutionForwardWorkspaceSize;
  static constexpr auto run = cudnnConvolutionForward;
  static auto operands(const ConvDescriptors& all) { return std::tuple(all.x(), all.weights(), all.y()); }
};

struct BackwardDataPass {
  using Candidate = cudnnConvolutionBwdDataAlgoPerf_t;
  static constexpr const char* name = "cudnnConvolutionBackwardData";
  static constexpr auto rank = cudnnGetConvolutionBackwardDataAlgorithm_v7;
  static constexpr auto workspace = cudnnGetConvolutionBackwardDataWorkspaceSize;
  static constexpr auto run = cudnnConvolutionBackwardData;
  static auto operands(const ConvDescriptors& all) { return std::tuple(all.weights(), all.y(), all.x()); }
};

struct BackwardWeightsPass {
  using Candidate = cudnnConvolutionBwdFilterAlgoPerf_t;
  static constexpr const char* name = "cudnnConvolutionBackwardFilter";
  static constexpr auto rank = cudnnGetConvolutionBackwardFilterAlgorithm_v7;
  static constexpr auto workspace = cudnnGetConvolutionBackwardFilterWorkspaceSize;
  static constexpr auto run = cudnnConvolutionBackwardFilter;
  static auto operands(const ConvDescriptors& all) { return std::tuple(all.x(), all.y(), all.weights()); }
};

/// cuDNN chooses for operands aligned to 16 bytes. A filter may lie anywhere among a model's weights, so one
/// that is not aligned passes through scratch space.
class AlignedOperand {
 public:
  /// Takes any room that it needs from `scratch_bytes` on.
  AlignedOperand(const Span& span, size_t& scratch_bytes) : span_(span), moved_(span.offset % 4 != 0) {
    if (!moved_) return;
    place_ = (scratch_bytes + 255) / 256 * 256;
    scratch_bytes = place_ + span.count * sizeof(float);
  }

  void* address(const MemoryView& memory, const Lane& lane) const {
    return moved_ ? lane.queue().scratch + place_ : memory.address(span_);
  }
  void fetch(const MemoryView& memory, const Lane& lane) const {
    move(address(memory, lane), memory.address(span_), lane);
  }
  void put_back(const MemoryView& memory, const Lane& lane) const {
    move(memory.address(span_), address(memory, lane), lane);
  }

 private:
  void move(void* to, const void* from, const Lane& lane) const {
    const int gpu = lane.gpu().ordinal;
    if (moved_) copy_between(lane, to, gpu, from, gpu, span_.count * sizeof(float));
  }

  Span span_;
  bool moved_;
  size_t place_ = 0;
};

template <class Pass>
class Convolution {
 public:
  Convolution(const Window& window, Lane& lane, const Span& left, const Span& right, const Span& result)
      : lane_(lane),
        cudnn_(lane.cudnn()),
        descriptors_(window, lane.tf32()),
        chosen_(choose()),
        scratch_bytes_(chosen_.memory),
        left_(left, scratch_bytes_),
        right_(right, scratch_bytes_),
        result_(result, scratch_bytes_) {
    lane.reserve_scratch(scratch_bytes_);
  }

  void run(const MemoryView& memory) const {
    constexpr float one = 1;
    constexpr float zero = 0;
    const auto [left, right, result] = Pass::operands(descriptors_);
    left_.fetch(memory, lane_);
    right_.fetch(memory, lane_);
    check(Pass::run(cudnn_, &one, left, left_.address(memory, lane_), right, right_.address(memory, lane_),
                    descriptors_.convolution(), chosen_.algo, lane_.queue().scratch, chosen_.memory, &zero,
                    result, result_.address(memory, lane_)),
          Pass::name);
    result_.put_back(memory, lane_);
  }

 private:
  using Candidate = typename Pass::Candidate;

  /// By cuDNN's own ranking, and not by trial: timing would give equal GPUs different algorithms, and so make
  /// stragglers. The ranking may suggest another precision, so each candidate is asked again for ours.
  Candidate choose() const {
    const auto [left, right, result] = Pass::operands(descriptors_);
    cudnnConvolutionDescriptor_t convolution = descriptors_.convolution();
    std::array<Candidate, 16> candidates{};
    int count = 0;
    check(Pass::rank(cudnn_, left, right, convolution, result, candidates.size(), &count, candidates.data()),
          fmt::format("choosing an algorithm for {}", Pass::name));
    const int64_t limit = lane_.gpu().workspace_limit();
    for (Candidate& candidate : std::span(candidates).first(count)) {
      if (candidate.status != CUDNN_STATUS_SUCCESS) continue;
      const bool tensor_cores = candidate.mathType == CUDNN_TENSOR_OP_MATH;
      if (lane_.tf32()) {
        check(cudnnSetConvolutionMathType(convolution,
                                          tensor_cores ? CUDNN_TENSOR_OP_MATH : CUDNN_DEFAULT_MATH),
              "cudnnSetConvolutionMathType");
      }
      const cudnnStatus_t status =
          Pass::workspace(cudnn_, left, right, convolution, result, candidate.algo, &candidate.memory);
      if (status == CUDNN_STATUS_SUCCESS && std::cmp_less_equal(candidate.memory, limit)) return candidate;
    }
    throw RunError(
        fmt::format("{} has no algorithm for this shape within {} of workspace; use a smaller batch",
                    Pass::name, format_bytes(static_cast<double>(limit))));
  }

  const Lane& lane_;
  cudnnHandle_t cudnn_;
  ConvDescriptors descriptors_;
  Candidate chosen_;
  size_t scratch_bytes_;  // The workspace comes first.
  AlignedOperand left_, right_, result_;
};

}  // namespace

Task prepare_task(const ConvForward& op, Lane& lane) {
  const auto pass = std::make_shared<Convolution<ForwardPass>>(op.window, lane, op.x, op.weights, op.y);
  return [&op, &lane, pass](const MemoryView& memory) {
    pass->run(memory);
    if (op.bias)
      add_bias(lane.queue(), memory.floats(op.bias), op.bias.count, memory.floats(op.y), op.y.count);
  };
}

Task prepare_task(const ConvBackwardData& op, Lane& lane) {
  const auto pass =
      std::make_shared<Convolution<BackwardDataPass>>(op.window, lane, op.weights, op.dy, op.dx);
  return [pass](const MemoryView& memory) { pass->run(memory); };
}

Task prepare_task(const ConvBackwardWeights& op, Lane& lane) {
  const auto pass =
      std::make_shared<Convolution<BackwardWeightsPass>>(op.window, lane, op.x, op.dy, op.dweights);
  return [&op, &lane, pass](const MemoryView& memory) {
    pass->run(memory);
    if (op.dbias)
      sum_columns(lane.queue(), memory.floats(op.dy), op.dy.count, memory.floats(op.dbias), op.dbias.count);
  };
}

}  // namespace scalescope::engine::cuda
