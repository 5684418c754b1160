#pragma once

// A query's rows as text. Both forms take the rows one by one, since there may be millions.

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reports/query/user_query.h"
#include "support/text/table.h"

namespace scalescope::query {

using TextSink = std::function<void(std::string_view)>;

/// Aligned columns, as wide as the first rows need.
class RowsAsTable {
 public:
  RowsAsTable(const std::vector<std::string>& columns, size_t widest_cell, TextSink sink);

  void add(std::span<const Cell> row);
  void finish();

 private:
  size_t widest_cell_;
  TextSink sink_;
  std::vector<TableColumn> columns_;
  std::vector<TableRow> held_;
};

/// An array of objects.
class RowsAsJson {
 public:
  /// The tab tells the file from a trace, which may be an array of objects too, and must never be replaced.
  static constexpr std::string_view opening = "[\t\n";

  /// Throws InputError if two columns have one name.
  RowsAsJson(const std::vector<std::string>& columns, TextSink sink);

  void add(std::span<const Cell> row);
  void finish();

 private:
  TextSink sink_;
  std::vector<std::string> keys_;
  std::string held_{opening};
  bool empty_ = true;
};

}  // namespace scalescope::query
