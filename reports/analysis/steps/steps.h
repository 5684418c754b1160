#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "trace/graph/graph.h"
#include "trace/model/trace.h"

namespace scalescope::reports {

/// What steps that nothing marks were found from.
enum class StepEvidence : uint8_t { none, optimizer, kernels, operators };

/// A rank's steps as its host saw them.
struct HostSteps {
  TrackId thread = no_id;          // The thread that runs the steps; no_id if the rank has no threads.
  std::vector<int64_t> bounds_ns;  // The start of each step, then the end of the last.
  bool marked = false;             // Whether they are its own, marked or inferred.
  StepEvidence inference = StepEvidence::none;
};

struct Steps {
  std::map<int32_t, HostSteps> ranks;
  bool marked = false;  // Whether any rank has steps of its own. Otherwise the recording is one step.
  StepEvidence inference = StepEvidence::none;
};

/// A rank with no marks borrows another's; with none at all, steps are inferred, and failing that the
/// recording is one step.
Steps find_steps(const Graph& graph);

/// Device work that a bound of the steps waits for.
struct ClosingWork {
  SliceId work = no_id;
  size_t bound = 0;  // Into HostSteps::bounds_ns.
};

/// The step rule: on a device, a bound comes at the latest of the host's bound, the bound before it, and the
/// end of the work issued before the host's bound. This is the work of one stream that can decide that.
std::vector<ClosingWork> closing_work(const Graph& graph, const Steps& steps, TrackId stream);

/// The bounds that the rule gives as recorded, on the device of `rank` that has these streams.
std::vector<int64_t> device_step_bounds(const Graph& graph, const Steps& steps, int32_t rank,
                                        std::span<const TrackId> streams);

/// The step that holds this moment, if any does.
std::optional<size_t> step_at(std::span<const int64_t> bounds_ns, int64_t time_ns);

}  // namespace scalescope::reports
