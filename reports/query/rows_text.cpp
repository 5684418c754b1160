#include "reports/query/rows_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "support/error.h"
#include "support/overloaded.h"
#include "support/text/text.h"

namespace scalescope::query {
namespace {

constexpr size_t rows_held = 1000;
constexpr size_t bytes_held = 1 << 16;

std::string json_text(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// Six digits, or all of a large number's and no exponent.
std::string short_number(double value) {
  return std::abs(value) >= 1e5 && std::abs(value) < 1e19 ? fmt::format("{:.0f}", value)
                                                          : fmt::format("{:.6g}", value);
}

}  // namespace

RowsAsTable::RowsAsTable(const std::vector<std::string>& columns, size_t widest_cell, TextSink sink)
    : widest_cell_(widest_cell), sink_(std::move(sink)), columns_(columns.size()), held_(1) {
  for (const std::string& name : columns) held_.front().push_back(fitted(name, widest_cell_));
  if (!columns_.empty()) columns_.front().gap = 0;
}

void RowsAsTable::add(std::span<const Cell> row) {
  TableRow& cells = held_.emplace_back();
  for (size_t column = 0; column < row.size(); ++column) {
    if (std::holds_alternative<std::string>(row[column])) columns_[column].align = Align::left;
    cells.push_back(
        std::visit(Overloaded{[](std::monostate) { return std::string("NULL"); },
                              [](int64_t value) { return std::to_string(value); },
                              [](double value) { return short_number(value); },
                              [&](const std::string& text) { return fitted(text, widest_cell_); }},
                   row[column]));
  }
  if (held_.size() > rows_held) finish();
}

void RowsAsTable::finish() {
  constexpr size_t widest_padding = 120;  // One long name would otherwise pad every row.
  for (size_t column = 0; column < columns_.size(); ++column) {
    if (columns_[column].width == 0)
      columns_[column].width = std::min(column_width(held_, column), widest_padding);
  }
  sink_(table_text(columns_, std::exchange(held_, {})));
}

RowsAsJson::RowsAsJson(const std::vector<std::string>& columns, TextSink sink) : sink_(std::move(sink)) {
  for (const std::string& name : columns) {
    if (std::ranges::count(columns, name) > 1)
      throw InputError(fmt::format(
          "two columns are named {}, and a JSON object can hold only one; rename one with AS", quote(name)));
    keys_.push_back(json_text(name) + ": ");
  }
}

void RowsAsJson::add(std::span<const Cell> row) {
  held_ += std::exchange(empty_, false) ? "{" : ",\n{";
  for (size_t column = 0; column < row.size(); ++column) {
    held_ += column == 0 ? "" : ", ";
    held_ += keys_[column];
    held_ += std::visit(Overloaded{[](std::monostate) { return std::string("null"); },
                                   [](int64_t value) { return std::to_string(value); },
                                   [](const auto& value) { return json_text(value); }},
                        row[column]);
  }
  held_ += '}';
  if (held_.size() > bytes_held) sink_(std::exchange(held_, {}));
}

void RowsAsJson::finish() {
  sink_(held_ + (empty_ ? "]\n" : "\n]\n"));
}

}  // namespace scalescope::query
