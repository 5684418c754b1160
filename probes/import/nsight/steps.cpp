// Which NVTX ranges are training steps. "step" may as well be the optimizer's, and "batch" the loader's.

#include <algorithm>
#include <span>
#include <tuple>

#include "probes/import/nsight/capture.h"

namespace scalescope::nsight {
namespace {

constexpr double min_step_coverage = 0.5;

/// The share that `ranges` hold of the launches from the first of them to the last, or of the time if there
/// are none. Both are sorted.
double coverage(std::span<const SliceRecord> ranges, std::span<const int64_t> launches_ns) {
  const auto weight = [&](int64_t from_ns, int64_t to_ns) {
    return static_cast<double>(launches_ns.empty() ? to_ns - from_ns
                                                   : std::ranges::lower_bound(launches_ns, to_ns) -
                                                         std::ranges::lower_bound(launches_ns, from_ns));
  };
  double inside = 0;
  int64_t until_ns = ranges.front().start_ns;
  for (const SliceRecord& range : ranges) {
    if (range.end_ns <= until_ns) continue;
    inside += weight(std::max(range.start_ns, until_ns), range.end_ns);
    until_ns = range.end_ns;
  }
  return inside == 0 ? 0 : inside / weight(ranges.front().start_ns, until_ns);
}

/// A step lasts from one mark to the next, so the last mark begins none.
std::vector<SliceRecord> ranges_between(std::vector<SliceRecord> marks) {
  std::ranges::sort(marks, {}, &SliceRecord::start_ns);
  for (size_t next = 1; next < marks.size(); ++next) marks[next - 1].end_ns = marks[next].start_ns;
  marks.pop_back();
  return marks;
}

}  // namespace

void choose_steps(Process& process) {
  std::ranges::sort(process.launch_times_ns);
  const StepCandidates* best = nullptr;
  std::tuple<int, double> best_score;
  for (auto& [name, candidates] : process.step_candidates) {
    if (candidates.ranges.empty()) candidates.ranges = ranges_between(candidates.marks);
    if (candidates.ranges.size() < (name.confidence == 1 ? 2U : 1U)) continue;
    std::ranges::sort(candidates.ranges, {}, &SliceRecord::start_ns);
    const std::tuple score(name.confidence, coverage(candidates.ranges, process.launch_times_ns));
    if (std::get<double>(score) >= min_step_coverage && score > best_score) {
      best = &candidates;
      best_score = score;
    }
  }
  for (const auto& [name, candidates] : process.step_candidates) {
    for (SliceRecord range : candidates.ranges) {
      if (&candidates == best) range.kind = SliceKind::step;
      process.records.add_slice(range);
    }
  }
}

}  // namespace scalescope::nsight
