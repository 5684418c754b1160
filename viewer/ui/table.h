#pragma once

#include <imgui.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "viewer/ui/ui.h"

namespace scalescope::viewer {

struct SortableColumn {
  const char* heading;
  float points = 0;  // Its width. A column of 0 shares what the others leave, and holds text, not figures.
};

struct TableCell {
  std::string text;
  std::optional<double> value;  // What a figure sorts by.
  ImU32 colour = 0;             // 0 for the usual one.
};

/// How a table was last sorted.
struct RowOrder {
  std::pair<int, int> by;  // The column and the direction.
  std::vector<size_t> rows;
};

struct SortableTable {
  const char* id;
  std::span<const SortableColumn> columns;
  size_t rows = 0;
  std::function<TableCell(size_t row, size_t column)> cell;
  std::optional<size_t> selected;
  float height = 0;          // In pixels; 0 is all that is left.
  RowOrder* kept = nullptr;  // For cells that never change, so that many need not be sorted in every frame.
};

/// Draws a table that sorts by any column, and returns the row that was clicked. Leaves the landmarks
/// "ID HEADING" and "ID N", for the Nth line from 0.
std::optional<size_t> sortable_table(Ui& ui, const SortableTable& table);
/// The height that shows this many rows under the headings.
float table_height(const Ui& ui, size_t rows);

}  // namespace scalescope::viewer
