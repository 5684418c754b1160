#include "probes/nvtx/nccl_bytes.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

namespace scalescope::nvtx {
namespace {

/// Empty for a call that sends nothing.
std::optional<Portion> portion_of_call(std::string_view name) {
  const auto is_any = [&](std::initializer_list<std::string_view> calls) {
    return std::ranges::any_of(calls, [&](std::string_view call) { return name.starts_with(call); });
  };
  if (is_any({"ncclAllGather", "ncclReduceScatter", "ncclAlltoAll", "ncclGather", "ncclScatter"}))
    return Portion::share;
  if (is_any({"ncclAllReduce", "ncclBroadcast", "ncclReduce"})) return Portion::whole;
  if (is_any({"ncclSend", "ncclRecv"})) return Portion::pairwise;
  return std::nullopt;
}

Portion together(Portion first, Portion second) {
  if (first == second) return first;
  return std::max(first, second) <= Portion::whole ? Portion::whole : Portion::unknown;
}

}  // namespace

Portion NcclPortions::follow(std::string_view name) {
  if (!name.starts_with("nccl")) return Portion::unknown;
  if (name == "ncclGroupStart") {
    ++depth_;
  } else if (name == "ncclGroupEnd") {
    depth_ = std::max(depth_ - 1, 0);
    if (depth_ == 0) return std::exchange(of_group_, {}).value_or(Portion::unknown);
  } else if (const std::optional<Portion> portion = portion_of_call(name)) {
    if (depth_ == 0) return *portion;
    of_group_ = together(of_group_.value_or(*portion), *portion);
  }
  return Portion::unknown;
}

SliceId add_nccl_kernel(TraceBuilder& trace, const SliceRecord& kernel, SliceDetail detail, Portion portion) {
  if (portion == Portion::unknown) detail.bytes = -1;
  const SliceId slice = trace.add_slice(kernel, detail);
  if (portion != Portion::pairwise) trace.find_group_size(slice, portion == Portion::share);
  return slice;
}

}  // namespace scalescope::nvtx
