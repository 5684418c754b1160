#include "reports/present/wording/lateness_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "reports/model/phrases.h"
#include "support/text/text.h"

namespace scalescope::reports {

std::string lateness_headline(const LatenessMap& map) {
  const double floor_ns = min_finding_share * map.median_step_ns();
  const size_t latest =
      std::ranges::max(map.order(), {}, [&](size_t device) { return map.mean_late_ns(device); });
  if (map.mean_late_ns(latest) > floor_ns) {
    size_t steps = 0;
    for (size_t column = 0; column < map.columns(); ++column)
      steps += map.at(latest, column).late_ns > floor_ns ? 1 : 0;
    return fmt::format("{} is the latest, by {} a step{}", map.name_of(latest),
                       format_duration(map.mean_late_ns(latest)),
                       map.steps_of(latest) == 1 ? ""
                                                 : fmt::format(" on average. It is late in {} of {}", steps,
                                                               counted(map.steps_of(latest), "step")));
  }
  const std::string_view noun = device_noun(map.source());
  const LateBlock worst = map.fold(1, 1).at(0, 0);
  if (worst.cell.late_ns <= floor_ns)
    return fmt::format("No {} is ever late by {:.0f}% of a step", noun, 100 * min_finding_share);
  return fmt::format("No {} is late on average. The worst delay is {}, on {}", noun,
                     format_duration(static_cast<double>(worst.cell.late_ns)), block_title(map, worst));
}

std::string lateness_method(const LatenessMap& map) {
  const std::string_view noun = device_noun(map.source());
  const bool peers = std::ranges::any_of(map.order(), [&](size_t device) { return map.has_peers(device); });
  return fmt::format(
      "A {}'s own time is its step without transfers and waits for others. It is late by what that "
      "exceeds {}.",
      noun,
      !peers              ? "its median step, since no other that was recorded does the same work"
      : map.is_pipeline() ? "the median of its pipeline stage"
                          : "the median of all");
}

std::string block_title(const LatenessMap& map, const LateBlock& block) {
  return fmt::format("{}, step {}", map.name_of(block.device), map.step_of(block.device, block.column));
}

}  // namespace scalescope::reports
