#include "reports/query/user_query.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sqlite3.h>

#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "support/error.h"
#include "support/text/suggest.h"
#include "support/text/text.h"

namespace scalescope::query {
namespace {

const std::vector<std::string>& table_names() {
  static const std::vector<std::string> names{"runs",    "devices",     "findings", "steps",
                                              "kernels", "collectives", "slices"};
  return names;
}

[[noreturn]] void refuse_to_change() {
  throw InputError(
      "a query can only read, so it must be a SELECT; `scalescope export --sqlite` gives a copy to change");
}

std::vector<std::string> column_names(sqlite3_stmt* statement) {
  std::vector<std::string> names(static_cast<size_t>(sqlite3_column_count(statement)));
  for (size_t column = 0; column < names.size(); ++column)
    names[column] = sqlite3_column_name(statement, static_cast<int>(column));
  return names;
}

Cell cell_at(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return int64_t{sqlite3_column_int64(statement, column)};
  if (type == SQLITE_FLOAT) return sqlite3_column_double(statement, column);
  const auto* first = static_cast<const unsigned char*>(sqlite3_column_blob(statement, column));
  const std::span bytes(first, static_cast<size_t>(sqlite3_column_bytes(statement, column)));
  return type == SQLITE_TEXT ? std::string(bytes.begin(), bytes.end())
                             : fmt::format("{:02X}", fmt::join(bytes, ""));
}

/// What follows `lead` in the message, if it begins so.
std::optional<std::string_view> after(std::string_view message, std::string_view lead) {
  return message.starts_with(lead) ? std::optional(message.substr(lead.size())) : std::nullopt;
}

/// Of the tables that the text names.
std::vector<std::string> columns_near(const Connection& database, std::string_view text) {
  std::set<std::string> columns;
  for (const std::string& table : table_names()) {
    if (to_lower(text).find(table) == std::string::npos) continue;
    sqlite3_stmt* all = nullptr;
    sqlite3_prepare_v2(database.handle(), ("SELECT * FROM " + table).c_str(), -1, &all, nullptr);
    for (const std::string& name : column_names(Statement(all, sqlite3_finalize).get())) columns.insert(name);
  }
  return {columns.begin(), columns.end()};
}

}  // namespace

/// While it lives, SQLite asks it about each thing that a statement is to do, and compiles only what reads.
class UserQuery::Guard {
 public:
  Guard(const Connection& database, std::set<std::string>& tables_read) : database_(database) {
    sqlite3_set_authorizer(database.handle(), allow, &tables_read);
  }
  ~Guard() { sqlite3_set_authorizer(database_.handle(), nullptr, nullptr); }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

 private:
  static int allow(void* tables_read, int action, const char* first, const char* /*second*/,
                   const char* /*database*/, const char* /*view*/) {
    const std::string name = to_lower(first == nullptr ? "" : first);
    // The three tables behind `slices` are filled together.
    if (action == SQLITE_READ)
      static_cast<std::set<std::string>*>(tables_read)
          ->insert(name.starts_with("slice") ? "slice_rows" : name);
    const bool reads = action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_FUNCTION ||
                       action == SQLITE_RECURSIVE || (action == SQLITE_PRAGMA && name == "table_info");
    return reads ? SQLITE_OK : SQLITE_DENY;
  }

  const Connection& database_;
};

UserQuery::UserQuery(const Connection& database, const std::string& text)
    : database_(database), statement_(nullptr, sqlite3_finalize) {
  sqlite3_limit(database.handle(), SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  const Guard guard(database, tables_read_);
  for (const char* rest = text.c_str(); *rest != 0;) {
    sqlite3_stmt* next = nullptr;
    const int status = sqlite3_prepare_v2(database.handle(), rest, -1, &next, &rest);
    Statement prepared(next, sqlite3_finalize);
    const std::string message = sqlite3_errmsg(database.handle());
    if (const auto table = after(message, "no such table: "))
      throw InputError(unknown_choice("table", *table, table_names()));
    if (const auto column = after(message, "no such column: "))
      throw InputError(
          unknown_choice("column", column->substr(column->rfind('.') + 1), columns_near(database, text)));
    if (status != SQLITE_OK) fail(status);
    if (!prepared) continue;  // A comment, or a lone semicolon.
    if (sqlite3_stmt_readonly(next) == 0) refuse_to_change();
    if (statement_) throw InputError("the query holds several statements; give one at a time");
    statement_ = std::move(prepared);
  }
  if (!statement_) throw InputError("the query is empty; try \"SELECT * FROM findings\"");
  columns_ = column_names(statement_.get());
}

void UserQuery::fail(int status) const {
  const std::string message = printable(sqlite3_errmsg(database_.handle()), 500);
  if (status == SQLITE_AUTH || message.starts_with("cannot modify")) refuse_to_change();
  if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB)
    throw InputError("the file of tables is damaged: " + message);
  if (status == SQLITE_FULL || status == SQLITE_IOERR || status == SQLITE_NOMEM)
    throw RunError("the query ran out of room: " + message);
  throw InputError("the query fails: " + message);
}

bool UserQuery::next_row(std::vector<Cell>& row) {
  const int status = sqlite3_step(statement_.get());
  if (status == SQLITE_DONE) return false;
  if (status != SQLITE_ROW) fail(status);
  row.resize(columns_.size());
  for (size_t column = 0; column < row.size(); ++column)
    row[column] = cell_at(statement_.get(), static_cast<int>(column));
  return true;
}

}  // namespace scalescope::query
