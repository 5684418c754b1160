#include <fmt/format.h>

#include "reports/analysis/causes/causes.h"

namespace scalescope::reports {
namespace {

Finding detect_slow_copies(Charge& charge) {
  const Trace& trace = charge.trace();
  const Portion copies = charge.take_all([&](const Segment& each) { return is_host_copy(trace, each); });
  // The driver first copies pageable memory into a pinned buffer, during the call.
  const Portion staging = charge.take_all([&](const Segment& gap) {
    return gap.state == DeviceState::queued && gap.bucket == Bucket::launch &&
           trace.detail(gap.work).pageable;
  });
  double bytes = 0;
  double sized_ns = 0;
  int64_t pageable_lead_ns = 0;  // Over the pinned copies.
  for (size_t device = 0; device < charge.ledger().devices().size(); ++device) {
    for (const Charge::Taken& taken : charge.taken(device)) {
      const Segment& segment = charge.ledger().devices()[device].segments[taken.segment];
      const SliceDetail& detail = trace.detail(segment.work);
      pageable_lead_ns += detail.pageable ? segment.duration_ns() : -segment.duration_ns();
      if (segment.idle() || detail.bytes <= 0) continue;
      bytes += static_cast<double>(detail.bytes);
      sized_ns += static_cast<double>(trace.duration_ns(segment.work));
    }
  }
  const bool pageable = pageable_lead_ns > 0;
  Finding finding = charge.open_finding();
  cite(finding, copies, "Copies to or from {}host memory take {} a step with no compute beside them{}.",
       pageable ? "pageable " : "", copies.figure("copy_ns"),
       sized_ns > 0 ? worded(finding, ", at {}", Figure("copy_gbs", bytes / sized_ns)) : "");
  cite(finding, staging, "Staging pageable memory leaves the device idle for {}.",
       staging.figure("staging_ns"));
  charge.take_waits_behind(finding);
  finding.remedy.variant = pageable ? "pageable" : "pinned";
  return finding;
}

bool remove_slow_copies(Edit& edit, std::span<const size_t> /*culprits*/) {
  edit.scale_work([&](SliceId work) { return crosses_to_host(edit.graph().trace(), work); }, 0);
  return true;
}

Advice slow_copies_advice(const AdviceContext& context) {
  const bool pageable = context.finding.remedy.variant == "pageable";
  return {.variant = pageable ? "pageable" : "pinned",
          .change = pageable ? "Copy from pinned memory, without blocking and a step ahead."
                             : "Copy fewer bytes, a step ahead: send images as 8-bit integers and convert "
                               "them on the device.",
          .pytorch = pageable
                         ? fmt::format("loader = torch.utils.data.DataLoader(\n"
                                       "    dataset, batch_size={}, sampler=sampler, pin_memory=True)\n"
                                       "inputs = inputs.to(device, non_blocking=True)",
                                       context.loader_batch())
                         : "inputs = inputs.to(device, non_blocking=True).float() / 255  # uint8 on the host",
          .tensorflow =
              "# Last in the pipeline. A distribution strategy does this by itself.\n"
              "dataset = dataset.apply(tf.data.experimental.prefetch_to_device(\"/GPU:0\"))",
          .engine = "--set pinned_input=true --set prefetch=2",
          .price = "Pinned host memory, and a second batch on the device."};
}

}  // namespace

constinit const Cause causes::slow_copies{
    .name = "slow-copies",
    .title = "Slow copies hold up the device",
    .detect = detect_slow_copies,
    .remove = remove_slow_copies,
    .advise = slow_copies_advice,
};

}  // namespace scalescope::reports
