#include "reports/analysis/replay/replay.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace scalescope::reports {
namespace {

/// Delays without a known reason stay as they were. Past this share they would decide the answer.
constexpr double max_kept_share = 0.10;

/// The time in which a thread probably waits, for something that the trace does not tie it to: other ranks,
/// or whatever stalls an operator that should only launch work.
int64_t hidden_wait_ns(const Ledger& ledger, TrackId thread, const Stretch& stretch) {
  int64_t ns = 0;
  for (const Activity& activity : ledger.threads().activities(thread, stretch)) {
    const int64_t part_ns = overlap_ns(activity, stretch);
    const bool stalls = activity.bucket == Bucket::launch && part_ns > max_launch_gap_ns;
    if (stalls || activity.bucket == Bucket::peer_wait) ns += part_ns;
  }
  return ns;
}

bool is_held_back(const ReplayGraph& graph, TaskId task) {
  const SliceId work = graph.work_of(task);
  return work != no_id && graph.held_back_by(work) != no_id;
}

}  // namespace

std::optional<Replay> Replay::of(const Edit& edit) {
  const std::span<const DeviceLedger> devices = edit.graph().ledger().devices();
  if (std::ranges::none_of(devices, &DeviceLedger::worked)) return {};
  for (size_t device = 0; device < devices.size(); ++device) {
    if (devices[device].worked() && edit.graph().step_bounds(device).empty()) return {};
  }
  try {
    return Replay(edit);
  } catch (const CycleError&) {
    return {};  // Collectives were matched wrongly, or the clocks disagree.
  }
}

std::vector<int64_t> Replay::steps_ns(size_t device) const {
  const std::span<const TaskId> bounds = graph().step_bounds(device);
  std::vector<int64_t> steps;
  for (size_t step = 1; step < bounds.size(); ++step)
    steps.push_back(times_.end_ns(bounds[step]) - times_.end_ns(bounds[step - 1]));
  return steps;
}

double Replay::mean_step_ns() const {
  const std::span<const DeviceLedger> devices = graph().ledger().devices();
  double sum_ns = 0;
  for (size_t device = 0; device < devices.size(); ++device) {
    if (!devices[device].worked()) continue;
    const std::span<const TaskId> bounds = graph().step_bounds(device);
    sum_ns += static_cast<double>(times_.end_ns(bounds.back()) - times_.end_ns(bounds.front())) /
              static_cast<double>(bounds.size() - 1);
  }
  return sum_ns / static_cast<double>(std::ranges::count_if(devices, &DeviceLedger::worked));
}

double Replay::worst_step_change() const {
  double worst = 0;
  for (size_t device = 0; device < graph().ledger().devices().size(); ++device) {
    const std::vector<int64_t>& bounds_ns = graph().ledger().devices()[device].step_bounds_ns;
    const std::vector<int64_t> steps = steps_ns(device);
    for (size_t step = 0; step < steps.size(); ++step) {
      const int64_t recorded_ns = bounds_ns[step + 1] - bounds_ns[step];
      worst = std::max(worst, static_cast<double>(std::abs(steps[step] - recorded_ns)) /
                                  static_cast<double>(std::max<int64_t>(recorded_ns, 1)));
    }
  }
  return worst;
}

/// The path runs from the start of the first step, on the device that ends last.
std::vector<TaskId> Replay::critical_tasks() const {
  std::span<const TaskId> latest;
  for (size_t device = 0; device < graph().ledger().devices().size(); ++device) {
    const std::span<const TaskId> bounds = graph().step_bounds(device);
    if (bounds.empty()) continue;
    if (latest.empty() || times_.end_ns(bounds.back()) > times_.end_ns(latest.back())) latest = bounds;
  }
  std::vector<TaskId> path = times_.critical_path(latest.back());
  std::erase_if(path, [&](TaskId task) { return times_.end_ns(task) < times_.end_ns(latest.front()); });
  return path;
}

double Replay::unexplained_share() const {
  const std::vector<TaskId> path = critical_tasks();
  int64_t kept_ns = 0;
  for (size_t index = 1; index < path.size(); ++index) {
    const TaskId task = path[index];
    const TrackId track = graph().track_of(task);
    if (track != no_id && !graph().stretches(track).empty()) {
      const Stretch& stretch = graph().stretches(track)[task - graph().first_task(track)];
      kept_ns += std::min(hidden_wait_ns(graph().ledger(), track, stretch),
                          times_.end_ns(task) - times_.start_ns(task));
    } else if (const int64_t lag_ns = times_.start_ns(task) - times_.end_ns(path[index - 1]);
               lag_ns > max_pause_ns && !is_held_back(graph(), task)) {
      kept_ns += lag_ns;
    }
  }
  const int64_t length_ns = times_.end_ns(path.back()) - times_.start_ns(path.front());
  return length_ns > 0 ? static_cast<double>(kept_ns) / static_cast<double>(length_ns) : 0;
}

std::optional<double> predict_step_ns(const Edit& edit) {
  const std::optional<Replay> replay = Replay::of(edit);
  if (!replay || replay->unexplained_share() > max_kept_share || replay->mean_step_ns() < 1) return {};
  return replay->mean_step_ns();
}

}  // namespace scalescope::reports
