#include <map>
#include <vector>

#include "reports/analysis/causes/causes.h"
#include "reports/analysis/causes/shared/locate.h"

namespace scalescope::reports {
namespace {

/// A name that holds less of the devices' time than this is one of many, and no lead for the user.
constexpr double min_name_share = 0.01;

/// Finds the long operators that launch nothing, and the Python functions in which no operator runs.
class HostCode {
 public:
  explicit HostCode(const Ledger& ledger)
      : trace_(ledger.trace()), users_code_(trace_), profiling_(slices_within(trace_, Role::profiling)) {
    const auto by_device = map_in_parallel(ledger.devices().size(), [&](size_t index) {
      const DeviceLedger& device = ledger.devices()[index];
      std::map<NameId, double> own_ns;
      for (const Segment& each : device.segments) {
        if (each.state == DeviceState::unissued && qualifies(each.bucket, each.role, each.blamed))
          own_ns[name_of(each.blamed)] +=
              static_cast<double>(each.duration_ns()) / static_cast<double>(device.totals.steps);
      }
      return own_ns;
    });
    double device_ns = 0;
    for (size_t index = 0; index < by_device.size(); ++index) {
      device_ns += ns_per_step(ledger.devices()[index].totals).sum();
      for (const auto& [name, ns] : by_device[index]) name_ns_[name] += ns;
    }
    std::erase_if(name_ns_, [&](const auto& each) { return each.second < min_name_share * device_ns; });
  }

  bool empty() const { return name_ns_.empty(); }
  bool holds(Bucket bucket, Role role, SliceId slice) const {
    return qualifies(bucket, role, slice) && name_ns_.contains(name_of(slice));
  }

 private:
  /// The samples of `record` scatter over the functions that one line of the user's calls.
  NameId name_of(SliceId slice) const {
    const bool sampled = trace_.kind(slice) == SliceKind::frame && trace_.info().source != Source::import;
    const SliceId line = sampled ? users_code_.around(slice) : no_id;
    return trace_.name_id(line == no_id ? slice : line);
  }

  bool qualifies(Bucket bucket, Role role, SliceId slice) const {
    if (slice == no_id || role != Role::none || profiling_[slice]) return false;
    if (bucket == Bucket::unknown) return trace_.kind(slice) == SliceKind::frame;
    return bucket == Bucket::host && trace_.meaning(slice).role != Role::blocking &&
           !is_launching(trace_, bucket, role, slice);
  }

  const Trace& trace_;
  UsersCode users_code_;
  std::vector<bool> profiling_;
  std::map<NameId, double> name_ns_;  // Per step, of the names that hold enough.
};

/// How long the thread sleeps, or waits for a file or a lock, in the slice that a gap is blamed on.
int64_t asleep_ns(const Trace& trace, const Segment& gap) {
  if (trace.meaning(gap.blamed).has(Topic::sleeps)) return gap.duration_ns();
  const Trace::SliceRange slices = trace.slices_of(trace.track_id(gap.blamed));
  int64_t ns = 0;
  for (auto slice = std::ranges::lower_bound(slices, gap.start_ns, {},
                                             [&](SliceId each) { return trace.start_ns(each); });
       slice != slices.end() && trace.start_ns(*slice) < gap.end_ns; ++slice) {
    if (trace.meaning(*slice).has(Topic::sleeps))
      ns += std::min(trace.end_ns(*slice), gap.end_ns) - trace.start_ns(*slice);
  }
  return ns;
}

Finding detect_host_code(Charge& charge) {
  // With no steps, the recording includes the start-up, which is all host code.
  if (!charge.ledger().steps_marked()) return {};
  const HostCode code(charge.ledger());
  if (code.empty()) return {};
  const auto fits = [&](const Segment& each) {
    return each.state == DeviceState::unissued && code.holds(each.bucket, each.role, each.blamed);
  };
  const Portion idle = charge.take_all(fits);
  if (!idle) return {};
  Finding finding = stall_finding(idle, charge);
  const Portion asleep = measure_segments(
      charge.ledger(), [&](const Segment& each) { return fits(each) ? asleep_ns(charge.trace(), each) : 0; });
  if (2 * asleep.sum_ns() > idle.sum_ns()) {
    say(finding, "The thread does no work there: it sleeps, or waits for a file, the network or a lock.");
    finding.remedy.variant = "blocked-code";
  }
  return finding;
}

bool remove_host_code(Edit& edit, std::span<const size_t> /*culprits*/) {
  const HostCode code(edit.graph().ledger());
  edit.scale_host([&](const Activity& each) { return code.holds(each.bucket, each.role, each.slice); }, 0);
  return true;
}

Advice host_code_advice(const AdviceContext& context) {
  if (context.finding.remedy.variant == "blocked-code") {
    return in_background(
        {.variant = "blocked-code",
         .change = "Do not wait for that in the step: hand it to a thread, or do it less often."});
  }
  if (!context.finding.steps.empty()) {
    return in_background({.variant = "rare-code",
                          .change = "That code runs in only a few steps. Run it less often, or hand it to a "
                                    "thread or to a process of its own."});
  }
  return {.variant = "named-code",
          .change =
              "Take that code out of the step: do it once, or in the loader's workers, or on the device with "
              "one call for the whole batch.",
          .pytorch =
              "# What depends on the batch alone can run ahead, in the workers:\n"
              "loader = torch.utils.data.DataLoader(dataset, batch_size, num_workers=4, collate_fn=prepare)",
          .tensorflow =
              "dataset = dataset.map(prepare, num_parallel_calls=tf.data.AUTOTUNE)  # runs ahead of the step",
          .price =
              "The code has to be moved or rewritten. Under a profiler, an operator with many small parts "
              "looks slower than it is."};
}

}  // namespace

constinit const Cause causes::host_code{
    .name = "host-code",
    .title = "Code on the host holds up the device",
    .detect = detect_host_code,
    .remove = remove_host_code,
    .advise = host_code_advice,
};

}  // namespace scalescope::reports
