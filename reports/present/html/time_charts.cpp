#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "reports/model/phrases.h"
#include "reports/present/charts/device_rows.h"
#include "reports/present/charts/palette.h"
#include "reports/present/html/charts.h"
#include "reports/present/wording/headline.h"
#include "support/text/text.h"

namespace scalescope::reports {
namespace {

constexpr size_t max_device_rows = 32;
constexpr size_t max_fix_rows = 6;

/// Labelled rows of coloured boxes, with a legend of the buckets that were used.
class BoxRows {
 public:
  BoxRows(double left, double right) : left_(left), width_(right - left) {}

  void begin_row(std::string_view label, std::string_view after = "") {
    y_ += pitch;
    const auto columns = static_cast<size_t>(left_ / 7.5);
    svg_.add("<text y='{0}'>{1}</text><text x='1000' y='{0}' text-anchor='end'>{2}</text>\n", y_ + 17,
             fitted(label, columns), after);
  }

  void gap() { y_ += pitch / 2; }

  /// From and to are shares of the width. The box shows the longest of its captions that fits.
  void box(Bucket bucket, double from, double to, double ns) {
    const double x = left_ + from * width_;
    const double width = (to - from) * width_;
    const std::string time = format_duration(ns);
    const std::string caption = fmt::format("{}, {}", label_of(bucket), time);
    used_.insert(bucket);
    svg_.add("<rect class='{}' x='{:.1f}' y='{}' width='{:.1f}' height='{}'><title>{}</title></rect>\n",
             name_of(bucket), x, y_, width, pitch - 5, caption);
    const auto fits = [&](const std::string& text) {
      return 6.8 * static_cast<double>(text.size()) + 8 < width;
    };
    if (!fits(time)) return;
    svg_.add("<text class='on {}' x='{:.1f}' y='{}' text-anchor='middle'>{}</text>\n", name_of(bucket),
             x + width / 2, y_ + 17, fits(caption) ? caption : time);
  }

  void ruler(double length_ns) {
    y_ += pitch;
    for (int quarter = 0; quarter <= 4; ++quarter) {
      svg_.add("<text class='soft' x='{:.1f}' y='{}' text-anchor='{}'>{}</text>\n",
               left_ + width_ * quarter / 4, y_ + 11,
               quarter == 0   ? "start"
               : quarter == 4 ? "end"
                              : "middle",
               quarter == 0 ? "0" : format_duration(length_ns * quarter / 4));
    }
    y_ -= pitch / 2;
  }

  Markup finish(std::string_view description, size_t rows_left_out) const {
    Markup chart;
    chart.add(
        "<div class='wide'><svg viewBox='0 0 1000 {}' role='img' aria-label='{}'>\n{}</svg></div>\n<ul "
        "class='legend'>",
        y_ + pitch, description, svg_);
    for (const Bucket bucket : used_)
      chart.add("<li><i class='{}'></i>{}</li>", name_of(bucket), label_of(bucket));
    chart.add("</ul>\n");
    if (rows_left_out > 0)
      chart.add("<p class='soft'>{} more devices are in the JSON report.</p>\n", rows_left_out);
    return chart;
  }

 private:
  static constexpr int pitch = 30;

  double left_;
  double width_;
  int y_ = -pitch;
  Markup svg_;
  std::set<Bucket> used_;
};

struct StackedBar {
  std::string label;
  PerBucket<double> ns;
};

std::vector<StackedBar> related_bars(const Report& report, const Run& run) {
  std::vector<StackedBar> bars;
  const auto add = [&](const std::string& label, const Run& other) {
    const bool resized = other.devices == run.devices && other.global_batch != run.global_batch;
    if (other.ledger.empty()) return;
    bars.push_back(
        {resized ? fmt::format("{}, batch {}", label, other.global_batch) : label, mean_ns_per_step(other)});
  };
  if (const Run* baseline = find_baseline(report, run))
    add("baseline on " + counted(baseline->devices, device_noun(baseline->source)), *baseline);
  for (const Run& other : report.runs) {
    const bool fixes_it =
        other.label.fix && other.measured_gain && other.measured_gain->against == run.label.name;
    if (fixes_it && bars.size() <= max_fix_rows) add("fix " + other.label.fix->name, other);
  }
  return bars;
}

/// The first bars are of devices, and the others are set apart.
Markup stacked_bars(const std::vector<StackedBar>& bars, size_t devices, size_t rows_left_out) {
  double longest_ns = 1;
  for (const StackedBar& bar : bars) longest_ns = std::max(longest_ns, bar.ns.sum());

  BoxRows chart(bars.size() > devices ? 210 : 130, 935);
  for (size_t index = 0; index < bars.size(); ++index) {
    const StackedBar& bar = bars[index];
    if (index == devices) chart.gap();
    chart.begin_row(bar.label, format_duration(bar.ns.sum()));
    double from = 0;
    for (const Bucket bucket : all_buckets) {
      const double share = bar.ns[bucket] / longest_ns;
      if (share >= 0.0005) chart.box(bucket, from, from + share, bar.ns[bucket]);
      from += share;
    }
  }
  return chart.finish("Time per step by bucket", rows_left_out);
}

}  // namespace

Markup sketch_chart(const Run& run) {
  const std::vector<size_t> rows = rows_to_show(run, max_device_rows);
  const auto length_ns = static_cast<double>(run.sketch.end_ns - run.sketch.start_ns);
  BoxRows chart(130, 1000);
  for (const size_t row : rows) {
    chart.begin_row(device_name(run.source, run.ledger[row]));
    const std::vector<std::optional<Bucket>>& cells = run.sketch.rows[row];
    const auto share = [&](auto cell) {
      return static_cast<double>(cell - cells.begin()) / static_cast<double>(cells.size());
    };
    for (auto first = cells.begin(); first != cells.end();) {
      const std::optional<Bucket> bucket = *first;
      const auto next =
          std::find_if(first, cells.end(), [&](std::optional<Bucket> cell) { return cell != bucket; });
      if (bucket) chart.box(*bucket, share(first), share(next), (share(next) - share(first)) * length_ns);
      first = next;
    }
  }
  chart.ruler(length_ns);
  return chart.finish("One step on each device", run.ledger.size() - rows.size());
}

Markup ledger_chart(const Report& report, const Run& run) {
  std::vector<StackedBar> bars;
  for (const size_t row : rows_to_show(run, max_device_rows))
    bars.push_back({device_name(run.source, run.ledger[row]), ns_per_step(run.ledger[row])});
  const size_t devices = bars.size();
  for (StackedBar& bar : related_bars(report, run)) bars.push_back(std::move(bar));
  return stacked_bars(bars, devices, run.ledger.size() - devices);
}

Markup before_and_after_chart(const PerBucket<double>& a_ns, const PerBucket<double>& b_ns) {
  return stacked_bars({{"A, before", a_ns}, {"B, after", b_ns}}, 2, 0);
}

}  // namespace scalescope::reports
