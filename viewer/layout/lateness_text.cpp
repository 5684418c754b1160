#include "viewer/layout/lateness_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "reports/model/phrases.h"

namespace scalescope::viewer {

std::vector<LabelledValue> facts_of_block(const Timeline& timeline, const reports::LatenessGrid& grid,
                                          size_t row, size_t column) {
  const reports::LatenessMap& map = timeline.lateness();
  const reports::LateBlock& block = grid.at(row, column);
  const DeviceLine& device = timeline.devices()[block.device];
  const TimeRange step = device.step(map.step_of(block.device, block.column));
  const BucketTimes times = device.ribbon.times_in(step);
  const double late_ns = block.cell.late_ns;
  std::vector<LabelledValue> facts{
      {"Late by", fmt::format("{} ({} of the median step)", duration_text(late_ns),
                              reports::percent(late_ns / std::max(map.median_step_ns(), 1.0)))}};
  if (map.level_of(late_ns) > 0)
    facts.push_back({"Mostly", std::string(reports::label_of(block.cell.reason))});
  facts.push_back({"Its step", duration_text(step.length_ns())});
  facts.push_back({"Waits for others", duration_text(times[Bucket::peer_wait])});
  const auto devices = static_cast<int64_t>(grid.row_edges[row + 1] - grid.row_edges[row]);
  const auto steps = static_cast<int64_t>(grid.column_edges[column + 1] - grid.column_edges[column]);
  if (devices * steps > 1) {
    facts.push_back(
        {"The latest of",
         fmt::format("{} in {}",
                     reports::counted(devices, reports::device_noun(timeline.trace().info().source)),
                     reports::counted(steps, "step"))});
  }
  return facts;
}

}  // namespace scalescope::viewer
