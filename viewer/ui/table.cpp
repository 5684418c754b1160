#include "viewer/ui/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <tuple>
#include <vector>

#include "viewer/ui/widgets.h"

namespace scalescope::viewer {
namespace {

float cell_height(const Ui& ui) {
  return ui.px(16);
}

TextAlign alignment_of(const SortableColumn& column) {
  return column.points == 0 ? TextAlign::left : TextAlign::right;
}

/// The column that the current table sorts by, or null.
const ImGuiTableColumnSortSpecs* sorting() {
  const ImGuiTableSortSpecs* specs = ImGui::TableGetSortSpecs();
  return specs && specs->SpecsCount > 0 ? specs->Specs : nullptr;
}

std::vector<size_t> sorted_rows(const SortableTable& table) {
  std::vector<size_t> order(table.rows);
  std::iota(order.begin(), order.end(), 0);
  const ImGuiTableColumnSortSpecs* by = sorting();
  if (!by) return order;
  std::vector<TableCell> keys;
  keys.reserve(table.rows);
  for (const size_t row : order) keys.push_back(table.cell(row, static_cast<size_t>(by->ColumnIndex)));
  std::ranges::stable_sort(order, {}, [&](size_t row) { return std::tie(keys[row].value, keys[row].text); });
  if (by->SortDirection == ImGuiSortDirection_Descending) std::ranges::reverse(order);
  return order;
}

void draw_headings(Ui& ui, const SortableTable& table) {
  ImGui::TableNextRow(ImGuiTableRowFlags_Headers);
  for (size_t index = 0; index < table.columns.size(); ++index) {
    ImGui::TableNextColumn();
    const SortableColumn& column = table.columns[index];
    const ImVec2 at = ImGui::GetCursorScreenPos();
    Rect rect{at.x, at.y, at.x + ImGui::GetContentRegionAvail().x, at.y + cell_height(ui)};
    ui.landmark(fmt::format("{} {}", table.id, column.heading), rect);
    const bool sorts = sorting() && static_cast<size_t>(sorting()->ColumnIndex) == index;
    ImGui::PushID(static_cast<int>(index));
    ImGui::TableHeader("##heading");
    ImGui::PopID();
    if (sorts) rect.cut_right(ui.px(14));  // ImGui's arrow.
    Painter(ui).text(rect, column.heading, small_strong_font, ui.colours().muted, alignment_of(column));
  }
}

bool draw_row(Ui& ui, const SortableTable& table, size_t row, int line) {
  ImGui::TableNextRow();
  bool clicked = false;
  for (size_t index = 0; index < table.columns.size(); ++index) {
    ImGui::TableNextColumn();
    if (index == 0) {
      const ImVec2 at = ImGui::GetCursorScreenPos();
      ImGui::PushID(line);
      clicked = ImGui::Selectable("", table.selected == row, ImGuiSelectableFlags_SpanAllColumns,
                                  {0, cell_height(ui)});
      ImGui::PopID();
      ui.landmark(fmt::format("{} {}", table.id, line));
      ImGui::SetCursorScreenPos(at);
    }
    const TableCell cell = table.cell(row, index);
    const Rect rect = reserve(0, cell_height(ui));
    const Painter painter(ui);
    painter.text(rect, cell.text, small_font, cell.colour ? cell.colour : ui.colours().text,
                 alignment_of(table.columns[index]));
    const bool pointed_at = ImGui::IsWindowHovered() && rect.contains(ImGui::GetMousePos());
    if (pointed_at && painter.width_of(cell.text, small_font) > rect.width()) tooltip(ui, cell.text);
  }
  return clicked;
}

}  // namespace

std::optional<size_t> sortable_table(Ui& ui, const SortableTable& table) {
  constexpr ImGuiTableFlags flags = ImGuiTableFlags_Sortable | ImGuiTableFlags_SortTristate |
                                    ImGuiTableFlags_ScrollY | ImGuiTableFlags_BordersInnerH |
                                    ImGuiTableFlags_PadOuterX;
  if (!ImGui::BeginTable(table.id, static_cast<int>(table.columns.size()), flags, {0, table.height}))
    return {};
  for (const SortableColumn& column : table.columns) {
    if (column.points == 0) {
      ImGui::TableSetupColumn(column.heading, ImGuiTableColumnFlags_WidthStretch,
                              &column == table.columns.data() ? 1.0f : 0.75f);
    } else {
      ImGui::TableSetupColumn(column.heading,
                              ImGuiTableColumnFlags_WidthFixed | ImGuiTableColumnFlags_PreferSortDescending,
                              ui.px(column.points));
    }
  }
  ImGui::TableSetupScrollFreeze(0, 1);
  draw_headings(ui, table);
  RowOrder fresh;
  RowOrder& sorted = table.kept != nullptr ? *table.kept : fresh;
  const auto by =
      sorting() ? std::pair<int, int>(sorting()->ColumnIndex, sorting()->SortDirection) : std::pair(-1, 0);
  if (by != sorted.by || sorted.rows.size() != table.rows) sorted = {by, sorted_rows(table)};
  const std::vector<size_t>& order = sorted.rows;
  std::optional<size_t> clicked;
  ImGuiListClipper clipper;
  clipper.Begin(static_cast<int>(order.size()));
  while (clipper.Step()) {
    for (int line = clipper.DisplayStart; line < clipper.DisplayEnd; ++line) {
      const size_t row = order[static_cast<size_t>(line)];
      if (draw_row(ui, table, row, line)) clicked = row;
    }
  }
  ImGui::EndTable();
  return clicked;
}

float table_height(const Ui& ui, size_t rows) {
  return static_cast<float>(rows + 1) * (cell_height(ui) + 2 * ImGui::GetStyle().CellPadding.y) + ui.px(4);
}

}  // namespace scalescope::viewer
