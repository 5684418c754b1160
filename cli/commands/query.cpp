#include <unistd.h>

#include <fstream>
#include <optional>

#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/terminal/reading_progress.h"
#include "reports/open/choose_run.h"
#include "reports/query/rows_text.h"
#include "reports/query/tables.h"
#include "support/error.h"
#include "trace/builder/builder.h"

namespace scalescope::cli {
namespace {

bool is_exported_tables(std::span<const std::filesystem::path> paths) {
  std::error_code ignored;
  if (paths.size() != 1 || !is_regular_file(paths.front(), ignored)) return false;
  std::string head(100, 0);
  std::ifstream(paths.front(), std::ios::binary).read(head.data(), std::ssize(head));
  return query::holds_our_tables(head);
}

void answer(query::UserQuery& asked, const OutputFile& json) {
  constexpr size_t widest_on_a_terminal = 60;
  std::optional<query::RowsAsTable> table;
  if (!json.is_standard_output())
    table.emplace(asked.columns(), isatty(STDOUT_FILENO) != 0 ? widest_on_a_terminal : max_name_bytes, print);
  const auto pass_rows = [&](query::RowsAsJson* objects) {
    for (std::vector<query::Cell> row; asked.next_row(row);) {
      if (table) table->add(row);
      if (objects != nullptr) objects->add(row);
    }
    if (table) table->finish();
    if (objects != nullptr) objects->finish();
  };
  if (!json.wanted()) return pass_rows(nullptr);
  json.write([&](const OutputFile::Sink& sink) {
    query::RowsAsJson objects(asked.columns(), sink);
    pass_rows(&objects);
  });
}

}  // namespace

int query_command(const Invocation& invocation, const QueryArguments& arguments) {
  if (arguments.words.size() < 2)
    throw InputError(
        "query needs a path and then SQL, as in: scalescope query traces/ \"SELECT * FROM findings\"");
  const std::vector<std::filesystem::path> paths(arguments.words.begin(), arguments.words.end() - 1);
  const std::string& sql = arguments.words.back();
  if (is_exported_tables(paths)) {
    if (!arguments.run.empty())
      throw InputError("--run does not apply to exported tables; ask WHERE run = ...");
    const query::Connection database(paths.front(), query::Connection::Access::read);
    query::UserQuery asked(database, sql);
    answer(asked, OutputFile("--json", invocation.json, OutputKind::rows, paths));
    return exit_done;
  }
  // A slip in the SQL shows before any trace is read, and only the tables that it reads are filled.
  const query::Connection database;
  query::create_tables(database);
  query::UserQuery asked(database, sql);
  std::optional<ReadingProgress> progress(std::in_place);
  const Results results(paths);
  const OutputFile json("--json", invocation.json, OutputKind::rows, results.inputs());
  query::TableChoice choice{.tables = asked.tables_read()};
  if (!arguments.run.empty()) choice.run = choose_run(results.report(), arguments.run);
  const std::vector<std::string> excerpts = query::fill_tables(database, results, choice);
  progress.reset();
  for (const std::string& sentence : excerpts) tell(sentence);
  answer(asked, json);
  return exit_done;
}

}  // namespace scalescope::cli
