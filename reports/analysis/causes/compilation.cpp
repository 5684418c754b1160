#include "reports/analysis/causes/causes.h"
#include "reports/analysis/causes/shared/removal.h"

namespace scalescope::reports {
namespace {

Finding detect_compilation(Charge& charge) {
  const auto compiles = [](const Segment& each) { return each.role == Role::compilation; };
  const Portion idle = charge.take_gaps_in(Role::compilation);
  if (!idle) return {};
  Finding finding = stall_finding(idle, charge);
  const bool later =
      any_segment(charge.ledger(), [&](const Segment& each) { return compiles(each) && each.step > 0; });
  finding.remedy.variant = later ? "recompiling" : "warm-up";
  return finding;
}

bool remove_compilation(Edit& edit, std::span<const size_t> /*culprits*/) {
  remove_role(edit, Role::compilation);
  return true;
}

Advice compilation_advice(const AdviceContext& context) {
  if (context.finding.remedy.variant == "warm-up") {
    return {
        .variant = "warm-up",
        .change = "Only the first recorded step compiles, which a long job pays once. Record later steps.",
        .pytorch = "steps = torch.profiler.schedule(skip_first=20, wait=0, warmup=2, active=5, repeat=1)",
        .tensorflow = "profile = keras.callbacks.TensorBoard(\"traces\", profile_batch=(20, 25))",
        .price = "Another recording."};
  }
  return {.variant = "recompiling",
          .change =
              "Code is still compiled after the first step, usually for a new shape. Pad batches to a few "
              "fixed shapes, or compile for sizes that vary.",
          .pytorch =
              "torch._logging.set_logs(recompiles=True)  # says what changed each time\n"
              "model = torch.compile(model, dynamic=True)",
          .tensorflow = "train_step = tf.function(train_step, reduce_retracing=True)",
          .price = "Padding computes more, and code for sizes that vary can be slower."};
}

}  // namespace

constinit const Cause causes::compilation{
    .name = "compilation",
    .title = "Training stops while code is compiled",
    .detect = detect_compilation,
    .remove = remove_compilation,
    .advise = compilation_advice,
};

}  // namespace scalescope::reports
