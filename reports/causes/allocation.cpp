#include <set>

#include "reports/causes/rules.h"

namespace scalescope::reports {
namespace {

constexpr Advice allocation_advice{
    .change = "Allocate buffers once and reuse them, and keep tensor shapes the same from step to step.",
    .pytorch =
        "drop torch.cuda.empty_cache() from the loop; for varying shapes, set "
        "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
    .tensorflow = "leave memory growth off, and pad batches to one shape.",
    .price = "Memory stays reserved between steps.",
};

bool is_allocating(const Segment& segment) {
  return segment.role == Role::allocation;
}

/// A pool that grows once or twice is still warming up.
bool allocates_steadily(const DeviceLedger& device) {
  std::set<uint32_t> steps;
  for (const Segment& segment : device.segments) {
    if (is_allocating(segment)) steps.insert(segment.step);
  }
  return steps.size() >= 2 && 2 * static_cast<int64_t>(*steps.rbegin()) >= device.totals.steps;
}

}  // namespace

Finding find_allocation(Charge& charge) {
  Portion calls;
  for (size_t device = 0; device < charge.ledger().devices().size(); ++device) {
    if (!allocates_steadily(charge.ledger().devices()[device])) continue;
    charge.take_from(device, is_allocating, Charge::everything, calls);
  }
  return advised(stall_finding(Cause::allocation, calls, charge), allocation_advice, charge);
}

}  // namespace scalescope::reports
