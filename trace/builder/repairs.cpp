#include "trace/builder/repairs.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "trace/model/gpu_clock.h"

namespace scalescope {
namespace {

/// A step that lost more than this share of its kernels is no measure of the job.
constexpr double max_lost_share = 0.1;

/// The rank's calls that have work. The runtime's call and the driver's inside it are one launch.
class CallsWithWork {
 public:
  CallsWithWork(const Trace& trace, const RankTracks& rank, const SliceColumns& slices)
      : trace_(trace),
        first_(slices.track_first[rank.first]),
        has_work_(slices.track_first[rank.first_stream] - first_) {
    for (const SliceId work : trace.work_of(rank)) {
      if (trace.launch(work) != no_id) has_work_[outermost(trace.launch(work)) - first_] = true;
    }
  }

  bool contains(SliceId call) const { return has_work_[outermost(call) - first_]; }
  SliceId outermost(SliceId call) const {
    const SliceId parent = trace_.parent(call);
    return parent != no_id && trace_.kind(parent) == SliceKind::call ? parent : call;
  }

 private:
  const Trace& trace_;
  SliceId first_;
  std::vector<bool> has_work_;
};

void sort_by_start(const Trace& trace, std::vector<SliceId>& slices) {
  const auto start_ns = [&](SliceId slice) { return trace.start_ns(slice); };
  if (!std::ranges::is_sorted(slices, {}, start_ns)) std::ranges::stable_sort(slices, {}, start_ns);
}

/// Nodes on several streams may start in another order each time.
std::vector<NameId> sorted_names_of(const Trace& trace, std::span<const SliceId> nodes) {
  std::vector<NameId> names;
  for (const SliceId node : nodes) names.push_back(trace.name_id(node));
  std::ranges::sort(names);
  return names;
}

struct KernelLaunch {
  int64_t start_ns = 0;
  bool lost = false;
};

/// In order, and without those that went into a graph's capture, on whichever thread.
std::vector<KernelLaunch> list_launches(const Trace& trace, const RankTracks& rank,
                                        const SliceColumns& slices) {
  std::vector<SliceId> calls;
  const CallsWithWork with_work(trace, rank, slices);
  for (const SliceId slice : trace.host_slices_of(rank)) {
    if (trace.meaning(slice).effect >= CallEffect::launches && trace.correlation(slice) != 0 &&
        with_work.outermost(slice) == slice)
      calls.push_back(slice);
  }
  sort_by_start(trace, calls);
  std::vector<KernelLaunch> launches;
  int captures = 0;
  for (const SliceId call : calls) {
    const CallEffect effect = trace.meaning(call).effect;
    if (effect == CallEffect::begins_capture) ++captures;
    if (effect == CallEffect::ends_capture && captures == 0)
      launches.clear();  // It began before the recording.
    if (effect == CallEffect::ends_capture) captures = std::max(captures - 1, 0);
    if (effect == CallEffect::launches && captures == 0)
      launches.push_back({trace.start_ns(call), !with_work.contains(call)});
  }
  return launches;
}

/// Turns all but the longest run of whole steps into warm-up, if there is a whole one.
LostKernels set_aside_steps(std::span<const SliceId> steps, std::span<const KernelLaunch> launches,
                            SliceColumns& slices) {
  std::span<const SliceId> longest;
  size_t run_first = 0;
  const LostKernels found{.launches = std::ranges::count(launches, true, &KernelLaunch::lost)};
  int64_t in_broken_steps = 0;
  for (size_t step = 0; step < steps.size(); ++step) {
    const std::span inside(
        std::ranges::lower_bound(launches, slices.start_ns[steps[step]], {}, &KernelLaunch::start_ns),
        std::ranges::lower_bound(launches, slices.end_ns[steps[step]], {}, &KernelLaunch::start_ns));
    const int64_t lost = std::ranges::count(inside, true, &KernelLaunch::lost);
    if (static_cast<double>(lost) > max_lost_share * static_cast<double>(inside.size())) {
      run_first = step + 1;
      in_broken_steps += lost;
    }
    if (step + 1 - run_first > longest.size()) longest = steps.subspan(run_first, step + 1 - run_first);
  }
  if (longest.empty()) return found;
  for (const SliceId step : steps) slices.kind[step] = SliceKind::warmup_step;
  for (const SliceId step : longest) slices.kind[step] = SliceKind::step;
  return {found.launches - in_broken_steps, std::ssize(steps) - std::ssize(longest), in_broken_steps};
}

}  // namespace

int64_t link_graph_nodes(const Trace& trace, const RankTracks& rank, SliceColumns& slices) {
  if (!trace.mentions(&Meaning::effect, CallEffect::launches_graph)) return 0;
  const CallsWithWork with_work(trace, rank, slices);
  std::vector<SliceId> launches;
  for (const SliceId call : trace.host_slices_of(rank)) {
    if (trace.meaning(call).effect == CallEffect::launches_graph && with_work.outermost(call) == call &&
        !with_work.contains(call))
      launches.push_back(call);
  }
  if (launches.empty()) return 0;
  sort_by_start(trace, launches);
  std::vector<SliceId> nodes;
  for (const SliceId work : trace.work_of(rank)) {
    if (trace.correlation(work) == 0 && trace.start_ns(work) >= trace.start_ns(launches.front()))
      nodes.push_back(work);
  }
  if (nodes.empty() || nodes.size() % launches.size() != 0) return 0;
  sort_by_start(trace, nodes);
  const size_t size = nodes.size() / launches.size();
  const std::vector<NameId> names = sorted_names_of(trace, std::span(nodes).first(size));
  for (size_t replay = 0; replay < launches.size(); ++replay) {
    const std::span own = std::span(nodes).subspan(replay * size, size);
    if (trace.start_ns(own.front()) < trace.start_ns(launches[replay]) ||
        sorted_names_of(trace, own) != names)
      return 0;
  }
  for (size_t node = 0; node < nodes.size(); ++node) {
    slices.link[nodes[node]] = launches[node / size];
    slices.correlation[nodes[node]] = trace.correlation(launches[node / size]);
  }
  return std::ssize(nodes);
}

int64_t cut_overlong_work(const Trace& trace, const RankTracks& rank, SliceColumns& slices) {
  // A graph's nodes, and collectives on ROCm's shared queues, really run beside other work of their stream.
  const auto runs_in_order = [&](SliceId work) {
    const SliceId call = trace.launch(work);
    return call != no_id && trace.meaning(work).work != SliceKind::collective &&
           trace.meaning(call).effect != CallEffect::launches_graph;
  };
  int64_t count = 0;
  for (const SliceId work : trace.work_of(rank)) {
    const SliceId second = work + 2;
    if (second >= slices.track_first[trace.track_id(work) + 1] ||
        trace.end_ns(work) - max_gpu_clock_error_ns <= std::max(trace.end_ns(work + 1), trace.end_ns(second)))
      continue;
    if (!runs_in_order(work) || !runs_in_order(work + 1) || !runs_in_order(second) ||
        trace.launch(work) == trace.launch(work + 1))
      continue;
    slices.end_ns[work] = trace.start_ns(work + 1);
    ++count;
  }
  return count;
}

LostKernels find_lost_kernels(const Trace& trace, const RankTracks& rank, SliceColumns& slices) {
  std::vector<KernelLaunch> launches = list_launches(trace, rank, slices);
  if (std::ranges::none_of(launches, &KernelLaunch::lost)) return {};
  std::vector<SliceId> steps;
  int64_t settled_ns = INT64_MIN;
  for (const SliceId slice : trace.host_slices_of(rank)) {
    if (trace.kind(slice) == SliceKind::step) steps.push_back(slice);
    if (trace.meaning(slice).effect == CallEffect::waits_for_device)
      settled_ns = std::max(settled_ns, trace.start_ns(slice));
  }
  sort_by_start(trace, steps);
  // A kernel may still have been queued when the recording ended, unless the device was synchronized since,
  // or a kernel of a later step has run.
  const auto last_run = std::ranges::find(launches | std::views::reverse, false, &KernelLaunch::lost);
  for (const SliceId step : steps) {
    if (last_run != launches.rend() && trace.start_ns(step) <= last_run->start_ns)
      settled_ns = std::max(settled_ns, trace.start_ns(step));
  }
  for (KernelLaunch& launch : launches) launch.lost = launch.lost && launch.start_ns < settled_ns;
  return set_aside_steps(steps, launches, slices);
}

}  // namespace scalescope
