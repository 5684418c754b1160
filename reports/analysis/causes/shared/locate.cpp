#include "reports/analysis/causes/shared/locate.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

#include "support/statistics.h"

namespace scalescope::reports {
namespace {

/// A step stands out if it costs this many times what the median step does.
constexpr int64_t outlier_factor = 4;
/// What has less than a tenth of the cost is not worth a look.
constexpr int64_t least_part = 10;
constexpr size_t max_functions = 3;

/// Adds up time by the innermost frame of the user's own code.
class UsersFrames {
 public:
  explicit UsersFrames(const Trace& trace) : trace_(trace), code_(trace) {}

  const std::map<NameId, double>& lost_ns() const { return lost_ns_; }

  void add_around(SliceId slice, double ns) {
    slice = code_.around(slice);
    if (slice != no_id) lost_ns_[trace_.name_id(slice)] += ns;
  }

  /// Spreads `ns` over what the thread did during a segment.
  void add_during(TrackId thread, const Segment& segment, double ns) {
    const auto add = [&](SliceId slice) {
      const int64_t overlap_ns =
          std::min(trace_.end_ns(slice), segment.end_ns) - std::max(trace_.start_ns(slice), segment.start_ns);
      if (overlap_ns <= 0 || !code_.holds(slice)) return;
      const double part_ns =
          ns * static_cast<double>(overlap_ns) / static_cast<double>(segment.duration_ns());
      add_around(slice, part_ns);
      add_around(trace_.parent(slice), -part_ns);
    };
    const auto slices = trace_.slices_of(thread);
    auto next = std::ranges::lower_bound(slices, segment.start_ns, {},
                                         [&](SliceId slice) { return trace_.start_ns(slice); });
    for (SliceId open = next == slices.begin() ? no_id : *(next - 1); open != no_id;
         open = trace_.parent(open))
      add(open);
    for (; next != slices.end() && trace_.start_ns(*next) < segment.end_ns; ++next) add(*next);
  }

 private:
  const Trace& trace_;
  UsersCode code_;
  std::map<NameId, double> lost_ns_;
};

/// The outermost operator or pass around this slice within an evaluation; no_id outside of one. The line to
/// change is the one that calls the model, and none of the model's own.
SliceId evaluated_pass(const Trace& trace, SliceId slice) {
  SliceId pass = no_id;
  for (; slice != no_id && trace.kind(slice) < SliceKind::step; slice = trace.parent(slice)) {
    if (trace.meaning(slice).role == Role::evaluation) return pass;
    if (trace.kind(slice) != SliceKind::frame &&
        (trace.kind(slice) == SliceKind::op || trace.meaning(slice).pass != Pass::none))
      pass = slice;
  }
  return no_id;
}

}  // namespace

UsersCode::UsersCode(const Trace& trace) : trace_(trace) {
  for (const std::string& name : trace.names()) by_name_.push_back(users_source_line(name).has_value());
}

SliceId UsersCode::around(SliceId slice) const {
  while (slice != no_id && !holds(slice)) slice = trace_.parent(slice);
  return slice;
}

std::vector<size_t> costly_steps(const Charge& charge) {
  const auto devices = charge.ledger().devices();
  std::vector<int64_t> lost_ns;
  for (size_t device = 0; device < devices.size(); ++device) {
    lost_ns.resize(std::max(lost_ns.size(), static_cast<size_t>(devices[device].totals.steps)));
    for (const auto& [segment, ns] : charge.taken(device))
      lost_ns[devices[device].segments[segment].step] += ns;
  }
  const int64_t floor_ns = std::max(outlier_factor * median(lost_ns), std::ranges::max(lost_ns) / least_part);
  std::vector<size_t> steps;
  int64_t held_ns = 0;
  for (size_t step = 0; step < lost_ns.size(); ++step) {
    if (lost_ns[step] <= floor_ns) continue;
    steps.push_back(step);
    held_ns += lost_ns[step];
  }
  const bool few = 3 * steps.size() <= lost_ns.size();
  return few && 2 * held_ns > std::accumulate(lost_ns.begin(), lost_ns.end(), int64_t{0})
             ? steps
             : std::vector<size_t>();
}

std::vector<SourceLine> costly_functions(const Charge& charge) {
  const Trace& trace = charge.trace();
  const auto is_frame = [&](SliceId slice) { return trace.kind(slice) == SliceKind::frame; };
  if (std::ranges::none_of(Trace::SliceRange(0, trace.slice_count()), is_frame)) return {};
  UsersFrames frames(trace);
  double sum_ns = 0;
  const auto devices = charge.ledger().devices();
  for (size_t device = 0; device < devices.size(); ++device) {
    for (const auto& [index, ns] : charge.taken(device)) {
      const Segment& segment = devices[device].segments[index];
      // Where a device waits for another is not where the delay arose.
      if (segment.bucket == Bucket::peer_wait) continue;
      sum_ns += static_cast<double>(ns);
      const SliceId slice = host_slice_of(charge.ledger(), segment);
      if (slice == no_id) continue;
      // A GPU works long after its launch, but a CPU while its thread is in that code.
      const bool at_once = segment.state == DeviceState::unissued ||
                           (segment.bucket == Bucket::compute && trace.info().devices_share_cores);
      if (const SliceId pass = evaluated_pass(trace, slice); pass != no_id) {
        frames.add_around(pass, static_cast<double>(ns));
      } else if (at_once) {
        frames.add_during(trace.track_id(slice), segment, static_cast<double>(ns));
      } else {
        frames.add_around(slice, static_cast<double>(ns));
      }
    }
  }
  std::vector<std::pair<NameId, double>> ranked(frames.lost_ns().begin(), frames.lost_ns().end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& each) { return each.second; });
  std::vector<SourceLine> functions;
  for (const auto& [name, ns] : ranked) {
    if (functions.size() == max_functions || ns <= 0 || least_part * ns < sum_ns) break;
    // A comprehension is a function of its own, on its caller's line.
    SourceLine found = *users_source_line(trace.names()[name]);
    const auto same_line = [&](const SourceLine& each) {
      return each.line == found.line && each.file == found.file;
    };
    if (std::ranges::none_of(functions, same_line)) functions.push_back(std::move(found));
  }
  return functions;
}

}  // namespace scalescope::reports
