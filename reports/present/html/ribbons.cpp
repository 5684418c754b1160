#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "reports/analysis/ledger/step_times.h"
#include "reports/model/phrases.h"
#include "reports/present/html/trace_charts.h"
#include "support/statistics.h"
#include "support/text/text.h"

namespace scalescope::reports {
namespace {

/// The chart's width in its own units, which page.js reads from the view box.
constexpr int64_t ribbon_units = 1'000'000;
constexpr int ribbon_pitch = 26;
/// Of all rows together, at about 16 bytes each.
constexpr size_t max_ribbon_boxes = 40'000;

struct RibbonBox {
  Stretch time;
  Bucket bucket = Bucket::unknown;
  std::string_view name;  // What runs, or what is waited for.
};

/// A wait for a launch has parts, in the operator and in the queue. Its first speaks for all.
std::vector<RibbonBox> exact_boxes(const Trace& trace, const DeviceLedger& device, const Stretch& time) {
  std::vector<RibbonBox> boxes;
  for (const Segment& segment : std::span(device.segments).subspan(device.segment_at(time.start_ns))) {
    if (segment.start_ns >= time.end_ns) break;
    const SliceId slice = segment.idle() ? segment.blamed : segment.work;
    const std::string_view name =
        slice == no_id || trace.kind(slice) == SliceKind::step ? "" : trace.name(slice);
    const bool continues =
        !boxes.empty() && boxes.back().bucket == segment.bucket &&
        (segment.bucket == Bucket::launch || (segment.idle() && boxes.back().name == name));
    if (!continues) boxes.push_back({{std::max(segment.start_ns, time.start_ns)}, segment.bucket, name});
    boxes.back().time.end_ns = std::min(segment.end_ns, time.end_ns);
  }
  return boxes;
}

std::vector<RibbonBox> sketched_boxes(const DeviceLedger& device, const Stretch& time, int64_t columns) {
  const SketchRow cells = sketch_row(device, time.start_ns, time.end_ns, columns);
  const double column_ns = static_cast<double>(time.end_ns - time.start_ns) / static_cast<double>(columns);
  const auto edge_ns = [&](size_t column) {
    return time.start_ns + std::llround(static_cast<double>(column) * column_ns);
  };
  std::vector<RibbonBox> boxes;
  for (size_t column = 0; column < cells.size(); ++column) {
    const std::optional<Bucket> bucket = cells[column];
    if (!bucket) continue;
    if (column == 0 || cells[column - 1] != bucket) boxes.push_back({{edge_ns(column)}, *bucket});
    boxes.back().time.end_ns = edge_ns(column + 1);
  }
  return boxes;
}

/// A row is one path for each bucket, whose strokes are the boxes. Names stand once, in a list.
class RibbonRows {
 public:
  RibbonRows(int64_t length_ns, size_t boxes_per_row)
      : length_ns_(std::max<int64_t>(length_ns, 1)), boxes_per_row_(boxes_per_row) {}

  void add(const RibbonStep& step, size_t index) {
    const Trace& trace = step.ledger->trace();
    const DeviceLedger& device = step.ledger->devices()[index];
    std::vector<RibbonBox> boxes = exact_boxes(trace, device, step.time);
    if (boxes.size() > boxes_per_row_) {
      boxes = sketched_boxes(device, step.time, static_cast<int64_t>(boxes_per_row_));
      sketched_ = true;
    }
    labels_.add("<li>{}{}</li>", step.prefix, device_name(trace.info().source, device.totals));
    paths_.add("<g transform='translate(0 {})'>", rows_++ * ribbon_pitch + ribbon_pitch / 2);
    for (const Bucket bucket : all_buckets) add_path(boxes, bucket, step.time.start_ns);
    paths_.add("</g>\n");
  }

  Markup finish() const {
    Markup chart;
    chart.add(
        "<figure class='ribbon' data-ns='{}'><ul class='rows'>{}</ul>\n<svg viewBox='0 0 {} {}' height='{}' "
        "preserveAspectRatio='none' role='img' aria-label='What each device does in the "
        "step'>\n{}</svg>\n<ol class='ruler'>",
        length_ns_, labels_, ribbon_units, rows_ * ribbon_pitch, rows_ * ribbon_pitch, paths_);
    for (int quarter = 0; quarter <= 4; ++quarter)
      chart.add("<li>{}</li>",
                quarter == 0 ? "0" : format_duration(static_cast<double>(length_ns_) * quarter / 4));
    chart.add("</ol>\n<ol class='names' hidden>{}</ol>\n<ul class='legend'>", name_list_);
    for (const Bucket bucket : used_)
      chart.add("<li><i class='{}'></i>{}</li>", name_of(bucket), label_of(bucket));
    chart.add("</ul></figure>\n");
    if (sketched_)
      chart.add(
          "<p class='soft'>The step has too many parts to name here. <code>scalescope view</code> shows "
          "each.</p>\n");
    return chart;
  }

 private:
  void add_path(std::span<const RibbonBox> boxes, Bucket bucket, int64_t origin_ns) {
    const auto units = [&](int64_t time_ns) {
      return std::llround(static_cast<double>(time_ns - origin_ns) / static_cast<double>(length_ns_) *
                          ribbon_units);
    };
    Markup strokes;
    Markup names;
    for (const RibbonBox& box : boxes) {
      const int64_t width = units(box.time.end_ns) - units(box.time.start_ns);
      if (box.bucket != bucket || width == 0) continue;
      strokes.add("M{} 0h{}", units(box.time.start_ns), width);
      const auto [known, added] = name_ids_.try_emplace(box.name, name_ids_.size());
      if (added) name_list_.add("<li>{}</li>", fitted(box.name, 160));
      names.add("{} ", known->second);
    }
    if (strokes.html().empty()) return;
    used_.insert(bucket);
    paths_.add("<path class='{}' data-label='{}' data-names='{}' d='{}'/>", name_of(bucket), label_of(bucket),
               names, strokes);
  }

  int64_t length_ns_;
  size_t boxes_per_row_;
  int rows_ = 0;
  bool sketched_ = false;
  Markup labels_;
  Markup paths_;
  Markup name_list_;
  std::map<std::string_view, size_t> name_ids_;
  std::set<Bucket> used_;
};

}  // namespace

size_t typical_column(const LatenessMap& map) {
  // Negated for the longer of the middle two, as in the report's own sketch.
  std::vector<double> negated_ns(map.step_ns().size());
  std::ranges::transform(map.step_ns(), negated_ns.begin(), std::negate());
  return median_index(negated_ns);
}

size_t slowest_column(const LatenessMap& map) {
  return static_cast<size_t>(std::ranges::max_element(map.step_ns()) - map.step_ns().begin());
}

RibbonStep ribbon_step(const Run& run, const Ledger& ledger, const LatenessMap& map, size_t column,
                       size_t most_devices) {
  RibbonStep step{.ledger = &ledger,
                  .devices = rows_to_show(run, most_devices),
                  .number = column,
                  .time = {INT64_MAX, INT64_MIN}};
  // The step's own latest device may be none of the run's culprits.
  const size_t latest = std::ranges::max(map.order(), {}, [&](size_t device) {
    return std::pair(map.at(device, column).recorded, map.at(device, column).late_ns);
  });
  if (std::ranges::count(step.devices, latest) == 0)
    step.devices.insert(std::ranges::upper_bound(step.devices, latest), latest);
  for (const size_t device : step.devices) {
    if (!map.at(device, column).recorded) continue;
    const auto bounds_ns =
        std::span(ledger.devices()[device].step_bounds_ns).subspan(map.step_of(device, column));
    step.time = {std::min(step.time.start_ns, bounds_ns[0]), std::max(step.time.end_ns, bounds_ns[1])};
  }
  if (step.time.start_ns > step.time.end_ns) step.time = {};
  return step;
}

Markup ribbon_chart(std::span<const RibbonStep> steps) {
  int64_t length_ns = 0;
  size_t rows = 0;
  for (const RibbonStep& step : steps) {
    length_ns = std::max(length_ns, step.time.end_ns - step.time.start_ns);
    rows += step.devices.size();
  }
  RibbonRows chart(length_ns, max_ribbon_boxes / std::max<size_t>(rows, 1));
  for (const RibbonStep& step : steps) {
    for (const size_t device : step.devices) chart.add(step, device);
  }
  return chart.finish();
}

bool can_draw_steps(const Run& run, const Ledger* ledger) {
  return ledger != nullptr && run.step_ns && !run.sketch.rows.empty() &&
         ledger->devices().size() == run.ledger.size() &&
         std::ranges::any_of(ledger->devices(), &DeviceLedger::worked);
}

}  // namespace scalescope::reports
