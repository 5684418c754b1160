#include "reports/query/sqlite.h"

#include <fmt/format.h>
#include <simdjson.h>
#include <sqlite3.h>

#include <cassert>
#include <vector>

#include "support/error.h"
#include "support/text/text.h"

namespace scalescope::query {
namespace {

Statement prepare_own(const Connection& connection, const std::string& text) {
  sqlite3_stmt* statement = nullptr;
  connection.check(sqlite3_prepare_v2(connection.handle(), text.c_str(), -1, &statement, nullptr));
  return {statement, sqlite3_finalize};
}

Statement prepare_insert(const Connection& connection, std::string_view table) {
  const int columns =
      sqlite3_column_count(prepare_own(connection, fmt::format("SELECT * FROM {}", table)).get());
  const std::vector<std::string> marks(static_cast<size_t>(columns), "?");
  return prepare_own(connection, fmt::format("INSERT INTO {} VALUES ({})", table, join(marks, ",")));
}

}  // namespace

Connection::Connection(const std::filesystem::path& path, Access access)
    : handle_(nullptr, sqlite3_close_v2) {
  // A relative name might begin with "file:", or be ":memory:".
  const std::string name = path.empty() ? "" : std::filesystem::absolute(path).native();
  const int flags =
      access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(name.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  check(status);
}

void Connection::execute(const std::string& statements) const {
  check(sqlite3_exec(handle(), statements.c_str(), nullptr, nullptr, nullptr));
}

void Connection::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_DONE) return;
  throw RunError(fmt::format("cannot make the tables: {}", printable(sqlite3_errmsg(handle()))));
}

TableWriter::TableWriter(const Connection& connection, std::string_view table)
    : connection_(connection), insert_(prepare_insert(connection, table)) {}

void TableWriter::end_row() {
  assert(column_ == sqlite3_bind_parameter_count(insert_.get()));
  connection_.check(sqlite3_step(insert_.get()));
  sqlite3_reset(insert_.get());
  column_ = 0;
}

void TableWriter::bind_null() {
  sqlite3_bind_null(insert_.get(), ++column_);
}

void TableWriter::bind_integer(int64_t value) {
  sqlite3_bind_int64(insert_.get(), ++column_, value);
}

void TableWriter::bind_real(double value) {
  sqlite3_bind_double(insert_.get(), ++column_, value);
}

void TableWriter::bind_text(std::string_view value) {
  // Other programs' drivers refuse a whole result over one byte that is not UTF-8.
  const std::string text =
      simdjson::validate_utf8(value) ? std::string(value) : printable(value, value.size());
  connection_.check(sqlite3_bind_text64(insert_.get(), ++column_, text.c_str(), text.size(), SQLITE_TRANSIENT,
                                        SQLITE_UTF8));
}

}  // namespace scalescope::query
