#pragma once

// What the tables need of SQLite. Values reach it only as bound parameters, never as text in a statement.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

struct sqlite3;
struct sqlite3_stmt;

namespace scalescope::query {

using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

/// Its failures, such as a full disk, are RunErrors.
class Connection {
 public:
  enum class Access : uint8_t { read, write };

  /// With no path it is a database of its own, in memory and then in a nameless temporary file.
  explicit Connection(const std::filesystem::path& path = {}, Access access = Access::write);

  sqlite3* handle() const { return handle_.get(); }
  void execute(const std::string& statements) const;
  void check(int status) const;

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

class TableWriter {
 public:
  TableWriter(const Connection& connection, std::string_view table);

  /// The next cells of the row. An empty optional is NULL.
  template <class... Value>
  TableWriter& add(const Value&... values) {
    (bind(values), ...);
    return *this;
  }
  void end_row();

 private:
  template <class Value>
  void bind(const std::optional<Value>& value) {
    value ? bind(*value) : bind_null();
  }
  template <class Value>
  void bind(const Value& value) {
    if constexpr (std::is_integral_v<Value>) {
      bind_integer(static_cast<int64_t>(value));
    } else if constexpr (std::is_floating_point_v<Value>) {
      bind_real(value);
    } else {
      bind_text(value);
    }
  }
  void bind_null();
  void bind_integer(int64_t value);
  void bind_real(double value);
  void bind_text(std::string_view value);

  const Connection& connection_;
  Statement insert_;
  int column_ = 0;
};

}  // namespace scalescope::query
