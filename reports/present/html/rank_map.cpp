#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "reports/present/html/trace_charts.h"
#include "reports/present/wording/lateness_text.h"
#include "support/text/text.h"

namespace scalescope::reports {
namespace {

constexpr size_t max_map_rows = 64;
constexpr size_t max_map_columns = 120;
constexpr double map_left = 130;
constexpr double map_top = 22;
constexpr double name_height = 14;

struct MapLayout {
  double row_height = 0;
  double column_width = 0;
  double gap = 0;
};

/// Calm cells say nothing when pointed at, which keeps a healthy run's map small.
void add_map_cell(Markup& svg, const LatenessMap& map, const LateBlock& block, double x, double y,
                  const MapLayout& layout) {
  const size_t level = map.level_of(block.cell.late_ns);
  const std::string late = format_duration(block.cell.late_ns);
  Markup title;
  if (level > 0)
    title.add("<title>{}: late by {}, mostly {}</title>", block_title(map, block), late,
              label_of(block.cell.reason));
  svg.add("<rect class='late{}' x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}'>{}</rect>", level, x, y,
          layout.column_width - layout.gap, layout.row_height - layout.gap, title);
  if (level == 0 || layout.column_width < 64 || layout.row_height < name_height) return;
  svg.add("<text class='on late{}' x='{:.1f}' y='{:.1f}' text-anchor='middle'>+{}</text>", level,
          x + layout.column_width / 2, y + layout.row_height / 2 + 4, late);
}

/// Where not all names fit, those of late devices are placed first.
void add_map_names(Markup& svg, const LatenessMap& map, const LatenessGrid& grid, double row_height) {
  const auto lateness = [&](size_t device) {
    return map.mean_late_ns(device) > min_finding_share * map.median_step_ns() ? map.mean_late_ns(device) : 0;
  };
  std::vector<std::pair<size_t, double>> names;  // A device, and the middle of its row.
  names.reserve(grid.rows());
  for (size_t row = 0; row < grid.rows(); ++row) {
    names.emplace_back(
        std::ranges::max(map.order().first(grid.row_edges[row + 1]).subspan(grid.row_edges[row]), {},
                         lateness),
        map_top + (static_cast<double>(row) + 0.5) * row_height);
  }
  std::ranges::stable_sort(names, {}, [&](const auto& name) { return -lateness(name.first); });
  std::vector<double> taken;
  for (const auto& [device, y] : names) {
    if (std::ranges::any_of(taken, [&](double other) { return std::abs(other - y) < name_height; })) continue;
    taken.push_back(y);
    svg.add("<text class='{}' y='{:.1f}'>{}</text>\n", lateness(device) > 0 ? "strong" : "soft", y + 4,
            map.name_of(device));
  }
}

}  // namespace

Markup rank_map(const LatenessMap& map) {
  const LatenessGrid grid = map.fold(max_map_rows, max_map_columns);
  const auto rows = static_cast<double>(grid.rows());
  MapLayout layout{std::min(26.0, 448 / rows),
                   std::min(160.0, (1000 - map_left) / static_cast<double>(grid.columns()))};
  layout.gap = std::min(layout.row_height, layout.column_width) >= 12 ? 1 : 0;
  const auto x_of = [&](size_t column) {
    return map_left + static_cast<double>(column) * layout.column_width;
  };

  Markup svg;
  svg.add("<text class='soft' y='13'>Step</text>");
  const auto every = static_cast<size_t>(std::ceil(48 / layout.column_width));
  for (size_t column = 0; column < grid.columns(); column += every) {
    svg.add("<text class='soft' x='{:.1f}' y='13' text-anchor='middle'>{}</text>",
            x_of(column) + layout.column_width / 2, grid.column_edges[column]);
  }
  add_map_names(svg, map, grid, layout.row_height);
  for (size_t row = 0; row < grid.rows(); ++row) {
    for (size_t column = 0; column < grid.columns(); ++column) {
      if (const LateBlock& block = grid.at(row, column); block.cell.recorded)
        add_map_cell(svg, map, block, x_of(column), map_top + static_cast<double>(row) * layout.row_height,
                     layout);
    }
  }
  Markup chart;
  chart.add(
      "<div class='wide map'><svg viewBox='0 0 1000 {:.0f}' role='img' aria-label='Devices against "
      "steps'>\n{}</svg></div>\n"
      "<ul class='legend'><li>Late by, of the median step of {}:</li>",
      map_top + rows * layout.row_height + 6, svg, format_duration(map.median_step_ns()));
  for (size_t level = 0; level < lateness_levels.size(); ++level)
    chart.add("<li><i class='late{}'></i>{}</li>", level, lateness_levels[level].label);
  chart.add("</ul>\n");
  if (grid.rows() < map.order().size() || grid.columns() < map.columns())
    chart.add("<p class='soft'>A cell shows the latest of the devices and steps that it covers.</p>\n");
  return chart;
}

}  // namespace scalescope::reports
