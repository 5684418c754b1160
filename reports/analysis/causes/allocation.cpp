#include <set>

#include "reports/analysis/causes/causes.h"
#include "reports/analysis/causes/shared/removal.h"

namespace scalescope::reports {
namespace {

bool is_allocating(const Segment& segment) {
  return segment.role == Role::allocation;
}

/// The steps in which any device waits for such a call.
std::set<uint32_t> steps_with(const Ledger& ledger, bool frees_only) {
  std::set<uint32_t> steps;
  for (const DeviceLedger& device : ledger.devices()) {
    for (const Segment& each : device.segments) {
      if (!is_allocating(each)) continue;
      if (!frees_only ||
          (each.blamed != no_id && ledger.trace().meaning(each.blamed).effect == CallEffect::frees))
        steps.insert(each.step);
    }
  }
  return steps;
}

Finding detect_allocation(Charge& charge) {
  if (!charge.ledger().has_gaps_in(Role::allocation)) return {};
  const int64_t steps = charge.ledger().devices().front().totals.steps;
  const std::set<uint32_t> allocating = steps_with(charge.ledger(), false);
  const std::set<uint32_t> freeing = steps_with(charge.ledger(), true);
  // A pool that grows once or twice is still warming up, but one that gives memory back has run out of it.
  const bool steady = allocating.size() >= 2 && 2 * static_cast<int64_t>(*allocating.rbegin()) >= steps;
  const bool flushes = !freeing.empty() && 2 * std::ssize(freeing) < steps;
  if (!steady && !flushes) return {};
  Finding finding = stall_finding(charge.take_all(is_allocating), charge);
  if (flushes) finding.remedy.variant = "flush";
  return finding;
}

bool remove_allocation(Edit& edit, std::span<const size_t> /*culprits*/) {
  remove_role(edit, Role::allocation);
  return true;
}

Advice allocation_advice(const AdviceContext& context) {
  if (context.finding.remedy.variant == "flush") {
    return {
        .variant = "flush",
        .change =
            "Now and then the allocator gives its cache back and allocates anew, as it does when memory runs "
            "out or on "
            "empty_cache(). Leave it more room, and let its segments grow.",
        .pytorch =
            "os.environ[\"PYTORCH_CUDA_ALLOC_CONF\"] = \"expandable_segments:True\"  # before CUDA starts\n"
            "print(torch.cuda.memory_stats()[\"num_alloc_retries\"])  # above 0 if memory ran out",
        .price =
            "If that is not enough, a smaller batch. In a job's very first step a flush is only warm-up."};
  }
  return {
      .variant = "steady-allocation",
      .change = "Allocate buffers once and reuse them, and keep tensor shapes the same from step to step.",
      .pytorch =
          "# Remove torch.cuda.empty_cache() from the loop. If shapes vary, before CUDA starts:\n"
          "os.environ[\"PYTORCH_CUDA_ALLOC_CONF\"] = \"expandable_segments:True\"",
      .tensorflow =
          "for gpu in tf.config.list_physical_devices(\"GPU\"):  # before any GPU is used\n"
          "    tf.config.experimental.set_memory_growth(gpu, False)",
      .engine = "--set reallocate=false",
      .price = "Memory stays reserved between steps."};
}

}  // namespace

constinit const Cause causes::allocation{
    .name = "allocation",
    .title = "Allocating memory holds up training",
    .detect = detect_allocation,
    .remove = remove_allocation,
    .advise = allocation_advice,
};

}  // namespace scalescope::reports
