#include "viewer/panels/ranks/ranks_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "reports/model/phrases.h"
#include "reports/present/wording/lateness_text.h"
#include "support/text/text.h"
#include "viewer/layout/lateness_text.h"
#include "viewer/ui/widgets.h"

namespace scalescope::viewer {
namespace {

constexpr float least_cell_points = 4;
constexpr float tallest_cell_points = 44;
constexpr float widest_cell_points = 220;
constexpr float bars_points = 56;
constexpr float axis_points = 22;
constexpr float mean_points = 110;

/// Equal cells that fill a rectangle, with edges on whole pixels.
struct Cells {
  Rect rect;
  size_t rows = 0;
  size_t columns = 0;

  float x_of(double column) const {
    return rect.left + std::round(rect.width() * static_cast<float>(column / static_cast<double>(columns)));
  }
  float y_of(double row) const {
    return rect.top + std::round(rect.height() * static_cast<float>(row / static_cast<double>(rows)));
  }
  /// Large cells are set apart.
  Rect at(size_t row, size_t column) const {
    const auto x = static_cast<double>(column);
    const auto y = static_cast<double>(row);
    return {x_of(x), y_of(y), x_of(x + 1) - (rect.width() > 12 * static_cast<float>(columns) ? 1.0f : 0.0f),
            y_of(y + 1) - (rect.height() > 12 * static_cast<float>(rows) ? 1.0f : 0.0f)};
  }
  static size_t index_at(float share, size_t count) {
    return std::min(static_cast<size_t>(std::max(share, 0.0f) * static_cast<float>(count)), count - 1);
  }
  size_t row_at(float y) const { return index_at((y - rect.top) / rect.height(), rows); }
  size_t column_at(float x) const { return index_at((x - rect.left) / rect.width(), columns); }
};

/// Draws the parts of the map around one grid.
class MapPainter {
 public:
  MapPainter(Ui& ui, const Timeline& timeline, const reports::LatenessGrid& grid, const Rect& rect)
      : ui_(ui),
        painter_(ui),
        timeline_(timeline),
        map_(timeline.lateness()),
        grid_(grid),
        cells_{rect, grid.rows(), grid.columns()} {}

  void blocks(Session& session) const {
    for (size_t row = 0; row < grid_.rows(); ++row) {
      for (size_t column = 0; column < grid_.columns(); ++column) {
        const reports::LateCell& cell = grid_.at(row, column).cell;
        if (cell.recorded) lateness(cells_.at(row, column), cell.late_ns);
      }
    }
    const bool clicked = clickable("map", cells_.rect);
    ui_.landmark("map");
    if (!ImGui::IsItemHovered()) return;
    const size_t row = cells_.row_at(ImGui::GetMousePos().y);
    const size_t column = cells_.column_at(ImGui::GetMousePos().x);
    const reports::LateBlock& block = grid_.at(row, column);
    if (!block.cell.recorded) return tooltip(ui_, "No work is recorded here");
    light(cells_.at(row, column));
    tooltip(ui_, block_title(map_, block), facts_of_block(timeline_, grid_, row, column));
    if (clicked) session.show_step({map_.step_of(block.device, block.column), block.device});
  }

  /// How long each step takes, which shows a stall that all devices share.
  void step_bars(Session& session, const Rect& band) const {
    const Cells bars{band.between(cells_.rect.left, cells_.rect.right), 1, grid_.columns()};
    const std::span<const double> step_ns = map_.step_ns();
    const double tallest_ns = std::clamp(std::ranges::max(step_ns), 1.0, 3 * map_.median_step_ns() + 1);
    const auto slowest_in = [&](size_t part) {
      const auto steps = step_ns.first(grid_.column_edges[part + 1]).subspan(grid_.column_edges[part]);
      return grid_.column_edges[part] + static_cast<size_t>(std::ranges::max_element(steps) - steps.begin());
    };
    for (size_t part = 0; part < grid_.columns(); ++part) {
      const double ns = step_ns[slowest_in(part)];
      const Rect bar = bars.at(0, part).cut_bottom(
          std::ceil(band.height() * static_cast<float>(std::min(ns / tallest_ns, 1.0))));
      const ImU32 fill = step_colour(ui_, ns, map_.median_step_ns());
      painter_.fill(bar, fill);
      if (bar.height() >= ui_.px(small_font.points))
        painter_.text_if_fits(bar.inset(ui_.px(3), 0), duration_text(ns), small_font, ink_on(fill));
    }
    const bool clicked = clickable("step times", bars.rect);
    ui_.landmark("step times");
    if (!ImGui::IsItemHovered()) return;
    const size_t part = bars.column_at(ImGui::GetMousePos().x);
    const size_t column = slowest_in(part);
    light(bars.at(0, part));
    tooltip(ui_, fmt::format("Step {}: {}", column, duration_text(step_ns[column])));
    const size_t device = std::ranges::max(map_.order(), {}, [&](size_t each) {
      return std::pair(map_.at(each, column).recorded, map_.at(each, column).late_ns);
    });
    if (clicked && map_.at(device, column).recorded) session.show_step({map_.step_of(device, column)});
  }

  void step_numbers(const Rect& band) const {
    const float widest = painter_.width_of(format_count(std::ssize(map_.step_ns())), small_font) + ui_.px(40);
    const auto steps = static_cast<double>(map_.columns());
    const auto every = static_cast<size_t>(round_interval(steps * widest / cells_.rect.width()));
    for (size_t step = 0; step < map_.columns(); step += every) {
      const float x =
          cells_.x_of((static_cast<double>(step) + 0.5) * static_cast<double>(grid_.columns()) / steps);
      painter_.text(band.between(x - widest / 2, x + widest / 2), format_count(static_cast<int64_t>(step)),
                    small_font, ui_.colours().muted, TextAlign::centre);
    }
  }

  /// Each row's mean over all steps, which tells a device that is always late from a fault that moves.
  void means(const Rect& band) const {
    const Cells means{{band.left, cells_.rect.top, band.right, cells_.rect.bottom}, grid_.rows(), 1};
    for (size_t row = 0; row < grid_.rows(); ++row)
      lateness(means.at(row, 0), map_.mean_late_ns(latest_in(row)));
    if (!ImGui::IsWindowHovered() || !means.rect.contains(ImGui::GetMousePos())) return;
    const size_t device = latest_in(means.row_at(ImGui::GetMousePos().y));
    tooltip(ui_, fmt::format("{} is late by {} in its mean step", timeline_.devices()[device].label,
                             duration_text(map_.mean_late_ns(device))));
  }

  /// Where not all names fit, those of late devices are placed first.
  void device_names(const Rect& band) const {
    std::vector<std::pair<size_t, size_t>> wanted;  // Rows and their devices.
    wanted.reserve(grid_.rows());
    for (size_t row = 0; row < grid_.rows(); ++row) {
      const size_t latest = latest_in(row);
      wanted.emplace_back(row, is_late(latest) ? latest : map_.order()[grid_.row_edges[row]]);
    }
    std::ranges::stable_sort(wanted, {}, [&](const std::pair<size_t, size_t>& each) {
      return is_late(each.second) ? -map_.mean_late_ns(each.second) : 0;
    });
    const float pitch = cells_.rect.height() / static_cast<float>(grid_.rows());
    const float text_height = ui_.px(small_font.points);
    std::vector<float> taken;
    for (const auto& [row, device] : wanted) {
      const Rect line = cells_.at(row, 0).between(band.left, band.right - ui_.px(8));
      const bool late = is_late(device);
      if (!late && line.centre().y < cells_.rect.top + text_height / 2 - 1) continue;
      const float apart = pitch >= text_height ? 0 : late ? text_height : 2 * text_height;
      if (std::ranges::any_of(taken, [&](float y) { return std::abs(y - line.top) < apart; })) continue;
      taken.push_back(line.top);
      painter_.text(line, timeline_.devices()[device].label, late ? small_strong_font : small_font,
                    late ? ui_.colours().bad : ui_.colours().muted, TextAlign::right);
    }
  }

  void section_titles(const Rect& band, float right) const {
    const double rows_per_device =
        static_cast<double>(grid_.rows()) / static_cast<double>(map_.order().size());
    size_t above = 0;
    float free_from = cells_.rect.top;
    for (const reports::DeviceSection& section : map_.sections()) {
      const float top = cells_.y_of(static_cast<double>(above) * rows_per_device);
      above += section.devices.size();
      if (top < free_from) continue;
      free_from = top + ui_.px(18);
      if (top > cells_.rect.top)
        painter_.horizontal(top - 1, band.between(band.left, right), ui_.colours().muted);
      painter_.text({band.left, top, band.right, free_from}, section.title, small_strong_font,
                    ui_.colours().text);
    }
  }

 private:
  /// The device of a row that is the latest over all steps.
  size_t latest_in(size_t row) const {
    return std::ranges::max(map_.order().first(grid_.row_edges[row + 1]).subspan(grid_.row_edges[row]), {},
                            [&](size_t device) { return map_.mean_late_ns(device); });
  }
  bool is_late(size_t device) const {
    return map_.mean_late_ns(device) > reports::min_finding_share * map_.median_step_ns();
  }
  void light(const Rect& rect) const {
    painter_.outline(rect.inset(-1, -1), ui_.colours().text, 2);
    ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  }
  void lateness(const Rect& rect, double late_ns) const {
    const size_t level = map_.level_of(late_ns);
    const ImU32 fill = opaque(reports::lateness_levels[level].colour(ui_.theme()));
    painter_.fill(rect, fill);
    if (level > 0 && rect.height() >= ui_.px(small_font.points) && rect.width() > ui_.px(40))
      painter_.text_if_fits(rect.inset(ui_.px(2), 0), "+" + duration_text(late_ns), small_font, ink_on(fill));
  }

  Ui& ui_;
  Painter painter_;
  const Timeline& timeline_;
  const reports::LatenessMap& map_;
  const reports::LatenessGrid& grid_;
  Cells cells_;
};

void draw_lateness_legend(const Ui& ui, const reports::LatenessMap& map) {
  const Painter painter(ui);
  const std::string lead =
      fmt::format("Late by, of the median step of {}:", duration_text(map.median_step_ns()));
  painter.text(reserve(painter.width_of(lead, small_font), ImGui::GetFrameHeight()), lead, small_font,
               ui.colours().text);
  ImGui::SameLine(0, ui.px(12));
  std::vector<LegendEntry> entries;
  entries.reserve(reports::lateness_levels.size());
  for (const reports::LatenessLevel& level : reports::lateness_levels)
    entries.push_back({level.label, opaque(level.colour(ui.theme()))});
  legend(ui, entries);
}

}  // namespace

RanksView::RanksView(std::shared_ptr<const Timeline> timeline)
    : timeline_(std::move(timeline)),
      headline_(timeline_->lateness().columns() == 0 ? "This recording has no steps to compare"
                                                     : lateness_headline(timeline_->lateness())) {}

void RanksView::draw_map(Ui& ui, Session& session) {
  const reports::LatenessMap& map = timeline_->lateness();
  const Painter painter(ui);
  float titles_width = 0;
  for (const reports::DeviceSection& section : map.sections()) {
    if (!section.title.empty())
      titles_width = std::max(titles_width, painter.width_of(section.title, small_strong_font) + ui.px(8));
  }
  Rect rest = reserve(0, 0);
  const Rect titles = rest.cut_left(std::min(titles_width, ui.px(180)));
  const Rect names = rest.cut_left(std::max(
      painter.width_of(timeline_->devices().back().label, small_strong_font) + ui.px(16), ui.px(76)));
  const Rect bars = rest.cut_top(ui.px(bars_points));
  const Rect axis = rest.cut_top(ui.px(axis_points));
  const float mean_width = map.columns() > 1 ? ui.px(mean_points) : 0;
  rest.cut_right(mean_width);
  rest.right =
      std::min(rest.right, rest.left + ui.px(widest_cell_points) * static_cast<float>(map.columns()));
  rest.bottom =
      std::min(rest.bottom, rest.top + ui.px(tallest_cell_points) * static_cast<float>(map.order().size()));
  if (rest.width() < 1 || rest.height() < 1) return;

  const auto fitting = [&](float pixels) {
    return static_cast<size_t>(pixels / ui.px(least_cell_points)) + 1;
  };
  if (const std::pair room(fitting(rest.height()), fitting(rest.width())); room != room_) {
    room_ = room;
    grid_ = map.fold(room.first, room.second);
  }
  const auto caption = [&](const Rect& rect, std::string_view text, TextAlign align) {
    painter.text(rect, text, small_font, ui.colours().muted, align);
  };
  caption(bars.between(names.left, names.right - ui.px(8)), "Step time", TextAlign::right);
  caption(axis.between(names.left, names.right - ui.px(8)), "Step", TextAlign::right);
  const MapPainter parts(ui, *timeline_, grid_, rest);
  parts.step_numbers(axis);
  parts.device_names(names);
  if (mean_width > 0) {
    const Rect means = axis.between(rest.right + ui.px(14), rest.right + mean_width);
    caption(means, "Mean", TextAlign::centre);
    parts.means(means);
  }
  parts.step_bars(session, bars);
  parts.blocks(session);
  parts.section_titles(titles, rest.right + mean_width);
}

void RanksView::draw(Ui& ui, Session& session) {
  const reports::LatenessMap& map = timeline_->lateness();
  if (map.columns() == 0) return label(ui, headline_, title_font, ui.colours().text);
  ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, ui.px(2));
  label(ui, headline_, title_font, ui.colours().text);
  paragraph(ui, lateness_method(map) + " Click a cell to open the timeline there.", small_font,
            ui.colours().muted);
  draw_lateness_legend(ui, map);
  ImGui::PopStyleVar();
  card(ui, "lateness", {0, std::max(ImGui::GetContentRegionAvail().y, ui.px(200))},
       [&] { draw_map(ui, session); });
}

}  // namespace scalescope::viewer
