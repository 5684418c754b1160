#include <fmt/format.h>

#include <optional>
#include <string>

#include "cli/commands/commands.h"
#include "cli/commands/run_ledger.h"
#include "cli/terminal/output.h"
#include "cli/terminal/reading_progress.h"
#include "reports/analysis/ledger/ledger.h"
#include "reports/model/json/plan_fields.h"
#include "reports/open/choose_run.h"
#include "reports/open/results.h"
#include "reports/present/export/chrome.h"
#include "reports/present/export/csv.h"
#include "reports/present/html/page.h"
#include "reports/present/html/plan_page.h"
#include "reports/query/tables.h"
#include "support/error.h"
#include "support/io/input_file.h"
#include "support/io/staged_file.h"
#include "support/text/text.h"

namespace scalescope::cli {
namespace {

void export_chrome(const Results& results, size_t index, const OutputFile& file) {
  if (results.report().runs.empty()) throw InputError("--chrome: the report holds no finished run");
  const reports::Run& run = results.report().runs[index];
  const auto trace = results.open_trace(index);
  const reports::Ledger ledger(*trace, run.devices);
  file.write([&](const OutputFile::Sink& sink) { write_chrome(ledger, run.global_batch, sink); });
  if (results.report().runs.size() > 1)
    tell(fmt::format("--chrome holds the run {}; --run chooses another", quote(run.label.name)));
}

void export_page(const Results& results, const reports::Report& report, const OutputFile& file) {
  const bool timed = !report.runs.empty() && report.runs[report.lead].step_ns;
  const auto traced =
      timed ? open_ledger(results, report.lead, "the page is drawn from the report alone") : nullptr;
  file.write(reports::to_html_text(report, traced ? &traced->ledger : nullptr));
}

/// SQLite writes a file out of order, so it is made apart and then copied.
void export_tables(const Results& results, std::optional<size_t> run, const OutputFile& file) {
  const ScratchFolder scratch;
  const std::filesystem::path path = scratch.path() / "tables.sqlite";
  const query::Connection database(path);
  query::create_tables(database);
  for (const std::string& sentence : query::fill_tables(database, results, {.run = run})) tell(sentence);
  file.write([&](const OutputFile::Sink& sink) {
    InputFile made(path);
    std::string block(1 << 20, 0);
    while (const size_t size = made.read(block)) sink(std::string_view(block).substr(0, size));
  });
}

int export_plan(const ExportArguments& arguments) {
  if (!arguments.chrome.empty() || !arguments.csv.empty() || !arguments.sqlite.empty() ||
      !arguments.run.empty())
    throw InputError("a plan has no runs, so only --html exports it");
  const OutputFile html("--html", arguments.html, OutputKind::html, arguments.paths);
  html.write(reports::to_html_text(reports::read_plan(arguments.paths.front())));
  return exit_done;
}

}  // namespace

int export_command(const ExportArguments& arguments) {
  if (arguments.chrome.empty() && arguments.csv.empty() && arguments.html.empty() && arguments.sqlite.empty())
    throw InputError("export needs --chrome FILE, --csv FILE, --html FILE or --sqlite FILE");
  if (reports::is_plan_file(arguments.paths)) return export_plan(arguments);
  const Results results = with_reading_progress([&] { return Results(arguments.paths); });
  const OutputFile chrome("--chrome", arguments.chrome, OutputKind::chrome, results.inputs());
  const OutputFile csv("--csv", arguments.csv, OutputKind::csv, results.inputs());
  const OutputFile html("--html", arguments.html, OutputKind::html, results.inputs());
  const OutputFile sqlite("--sqlite", arguments.sqlite, OutputKind::sqlite, results.inputs());
  for (const OutputFile* other : {&chrome, &csv, &html}) sqlite.require_apart_from(*other);
  csv.require_apart_from(chrome);
  html.require_apart_from(chrome);
  html.require_apart_from(csv);
  reports::Report report = results.report();
  if (!arguments.run.empty()) report.lead = choose_run(report, arguments.run);

  if (chrome.wanted()) export_chrome(results, report.lead, chrome);
  if (csv.wanted()) {
    csv.write(reports::to_csv_text(
        arguments.run.empty() ? report : reports::Report{.runs = {report.runs[report.lead]}}));
  }
  if (html.wanted()) export_page(results, report, html);
  if (sqlite.wanted())
    export_tables(results, arguments.run.empty() ? std::nullopt : std::optional(report.lead), sqlite);
  return exit_done;
}

}  // namespace scalescope::cli
