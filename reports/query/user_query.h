#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "reports/query/sqlite.h"

namespace scalescope::query {

/// A blob comes as hexadecimal text.
using Cell = std::variant<std::monostate, int64_t, double, std::string>;

/// One statement of the user's. It can only read: it changes no table, and opens or writes no other file.
class UserQuery {
 public:
  /// Throws InputError if the text is anything else, or names what does not exist. The tables may yet be
  /// filled.
  UserQuery(const Connection& database, const std::string& text);

  const std::set<std::string>& tables_read() const { return tables_read_; }
  const std::vector<std::string>& columns() const { return columns_; }
  /// Returns false after the last row. Throws InputError if the statement fails.
  bool next_row(std::vector<Cell>& row);

 private:
  class Guard;

  [[noreturn]] void fail(int status) const;

  const Connection& database_;
  Statement statement_;
  std::set<std::string> tables_read_;
  std::vector<std::string> columns_;
};

}  // namespace scalescope::query
