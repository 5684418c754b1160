#include "reports/causes/rules.h"

namespace scalescope::reports {
namespace {

constexpr Advice input_advice{
    .change = "Prepare batches ahead of the step, on more threads, and cache what is decoded.",
    .pytorch = "raise the DataLoader's num_workers, with pin_memory=True and persistent_workers=True.",
    .tensorflow = "map with num_parallel_calls=tf.data.AUTOTUNE, and end the pipeline with prefetch.",
    .price = "More cores and host memory for each device.",
};

}  // namespace

Finding find_input_bound(Charge& charge) {
  const Portion waits =
      charge.take_all([](const Segment& segment) { return segment.bucket == Bucket::input; });
  return advised(stall_finding(Cause::input_bound, waits, charge), input_advice, charge);
}

}  // namespace scalescope::reports
