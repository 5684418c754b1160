#pragma once

// To add a cause, define it in a file of its name beside this one, and give it a line in the list below.
// Tests then ask for its name in the schema and its section in docs/reference/causes.md.

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "reports/analysis/causes/shared/advice.h"
#include "reports/analysis/causes/shared/charge.h"
#include "reports/analysis/causes/shared/cost.h"
#include "reports/analysis/replay/edit.h"
#include "reports/model/report.h"

namespace scalescope::reports {

/// A run whose trace is gone, among the other runs of its job.
struct RunAmongOthers {
  Run& run;                              // Its findings are unranked, and include the small ones.
  PerBucket<double>& unclaimed_ns;       // Per step, on the average device: what no finding has charged.
  std::span<const Run* const> siblings;  // The same job at another batch or device count.
  const Run* baseline = nullptr;
};

/// All that the program knows of one cause. A step that does not apply to it is left null.
struct Cause {
  std::string_view name;
  std::string_view title;  // For someone who has not heard the name.

  /// Takes the cause's time from the charge, which gives the finding its cost, and cites the figures. If it
  /// takes nothing, its finding is dropped, unless it has evidence for `compare`.
  Finding (*detect)(Charge& charge) = nullptr;
  /// Finds what needs the job's other runs or its stated schedule. `detected` is what `detect` returned.
  std::optional<Finding> (*compare)(RunAmongOthers& job, const Finding& detected) = nullptr;
  /// Takes the cause out of a replay. False, with nothing changed, where no edit stands for that.
  bool (*remove)(Edit& edit, std::span<const size_t> culprits) = nullptr;
  Advice (*advise)(const AdviceContext& context) = nullptr;
  /// Tells whether dividing the model in this way makes the advice wrong.
  std::optional<WithheldAdvice> (*withhold)(const AdviceContext& context, const Advice& advice,
                                            Parallelism kind) = nullptr;
  /// A sentence on what to rule out before any change to the job; empty if nothing.
  std::string (*first_check)(const AdviceContext& context) = nullptr;

  /// Without a finding that picks the devices at fault, there is nothing to remove.
  bool needs_culprits = false;
  /// Its cost is other devices' waiting, so a replay that gains next to nothing has likely missed one of
  /// their waits, and gives no ceiling.
  bool must_gain = false;
  /// A finding is raised even if it costs less than min_finding_share.
  bool always_raised = false;
};

// The causes, in the order in which they claim time. Every `detect` runs before the first `compare`.
#define SCALESCOPE_CAUSES(CAUSE) \
  CAUSE(unused_device)           \
  CAUSE(profiler_overhead)       \
  CAUSE(summary_overhead)        \
  CAUSE(checkpoint)              \
  CAUSE(evaluation)              \
  CAUSE(garbage_collection)      \
  CAUSE(compilation)             \
  CAUSE(host_parameters)         \
  CAUSE(allocation)              \
  CAUSE(uneven_stages)           \
  CAUSE(straggler)               \
  CAUSE(uneven_work)             \
  CAUSE(pipeline_bubble)         \
  CAUSE(input_bound)             \
  CAUSE(serial_section)          \
  CAUSE(serialized_replicas)     \
  CAUSE(host_sync)               \
  CAUSE(host_code)               \
  CAUSE(redundant_exchange)      \
  CAUSE(small_collectives)       \
  CAUSE(slow_copies)             \
  CAUSE(launch_bound)            \
  CAUSE(duplicated_data)         \
  CAUSE(small_batch)             \
  CAUSE(exposed_communication)   \
  CAUSE(fewer_updates)           \
  CAUSE(imbalance)               \
  CAUSE(low_use)

namespace causes {
#define SCALESCOPE_DECLARE_CAUSE(cause) extern const Cause cause;
SCALESCOPE_CAUSES(SCALESCOPE_DECLARE_CAUSE)
#undef SCALESCOPE_DECLARE_CAUSE
}  // namespace causes

#define SCALESCOPE_POINT_TO_CAUSE(cause) &causes::cause,
inline constexpr std::array all_causes{SCALESCOPE_CAUSES(SCALESCOPE_POINT_TO_CAUSE)};
#undef SCALESCOPE_POINT_TO_CAUSE

/// Null for a name that this version does not know.
const Cause* find_cause(std::string_view name);

/// The plain title of a finding's cause, and of those that the evidence cannot tell from it.
std::string plain_title(const Finding& finding);

}  // namespace scalescope::reports
