#pragma once

// A report and its traces as SQL tables. docs/reference/tables.md says what each column holds.

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "reports/open/results.h"
#include "reports/query/sqlite.h"

namespace scalescope::query {

/// Makes them all, empty.
void create_tables(const Connection& database);

struct TableChoice {
  std::optional<std::set<std::string>> tables;  // All, if not given. Those of the report are always filled.
  std::optional<size_t> run;
};

/// Throws InputError if a table needs a trace that is gone. Returns a sentence for each run whose trace has
/// only some of its steps.
std::vector<std::string> fill_tables(const Connection& database, const Results& results,
                                     const TableChoice& choice);

/// Whether a file that begins so holds our tables.
bool holds_our_tables(std::string_view head);

}  // namespace scalescope::query
