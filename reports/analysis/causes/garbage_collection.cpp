#include "reports/analysis/causes/causes.h"
#include "reports/analysis/causes/shared/removal.h"

namespace scalescope::reports {
namespace {

Finding detect_garbage_collection(Charge& charge) {
  return stall_finding(charge.take_gaps_in(Role::garbage_collection), charge);
}

bool remove_garbage_collection(Edit& edit, std::span<const size_t> /*culprits*/) {
  remove_role(edit, Role::garbage_collection);
  return true;
}

Advice garbage_collection_advice(const AdviceContext& /*context*/) {
  const std::string code =
      "gc.collect(); gc.freeze(); gc.disable()  # once, after the first step\n"
      "if step % 1000 == 0: gc.collect()  # in the same step on every rank, and nowhere else";
  return {
      .variant = "planned-collection",
      .change =
          "Turn the automatic collector off, and collect rarely and on all ranks at once, so that no rank "
          "waits for another's turn.",
      .pytorch = code,
      .tensorflow = code,
      .price =
          "Objects that refer to each other, and their tensors, stay in memory until the next collection."};
}

}  // namespace

constinit const Cause causes::garbage_collection{
    .name = "garbage-collection",
    .title = "The garbage collector stops a rank",
    .detect = detect_garbage_collection,
    .remove = remove_garbage_collection,
    .advise = garbage_collection_advice,
};

}  // namespace scalescope::reports
