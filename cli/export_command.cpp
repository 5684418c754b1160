#include <fmt/format.h>

#include <functional>
#include <set>
#include <string>
#include <system_error>
#include <utility>

#include "cli/commands.h"
#include "cli/output.h"
#include "loader/choose_run.h"
#include "loader/results.h"
#include "reports/ledger/ledger.h"
#include "reports/ledger/step_times.h"
#include "reports/writers/chrome.h"
#include "reports/writers/csv.h"
#include "reports/writers/html.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace scalescope::cli {
namespace {

void check_export_targets(const ExportArguments& arguments, const Results& results) {
  std::set<std::filesystem::path> taken;
  for (const auto& [flag, target] :
       {std::pair("--chrome", arguments.chrome), {"--csv", arguments.csv}, {"--html", arguments.html}}) {
    if (target.empty()) continue;
    if (target != "-") check_output_file(flag, target, results.inputs());
    std::error_code ignored;
    if (!taken.insert(std::filesystem::absolute(target, ignored).lexically_normal()).second)
      throw InputError(fmt::format("{}: {} is already another format's file", flag, quote(target)));
  }
}

void deliver(const std::string& target, std::string_view text) {
  if (target == "-") return emit({}, text, "");
  write_file(target, text);
}

void export_chrome(const Results& results, size_t index, const std::string& target) {
  if (results.report().runs.empty()) throw InputError("--chrome: the report holds no finished run");
  const reports::Run& run = results.report().runs[index];
  const auto trace = results.open_trace(index);
  const reports::Ledger ledger(*trace, run.devices);
  std::error_code ignored;
  if (target == "-") {
    write_chrome(ledger, run.global_batch, [&](std::string_view bytes) { deliver(target, bytes); });
  } else if (std::filesystem::is_other(target, ignored)) {  // A pipe cannot be replaced, or opened twice.
    std::string text;
    write_chrome(ledger, run.global_batch, [&](std::string_view bytes) { text += bytes; });
    deliver(target, text);
  } else {
    AtomicFile file(target);
    write_chrome(ledger, run.global_batch, [&](std::string_view bytes) { file.write(bytes); });
    file.commit();
  }
  if (results.report().runs.size() > 1)
    tell(fmt::format("--chrome holds the run {}; --run chooses another", quote(run.label.name)));
}

/// The report's own sketch is only as fine as a terminal.
void sharpen_sketch(const Results& results, size_t index, reports::Run& run) {
  constexpr int64_t page_columns = 435;
  if (!run.step_ns) return;
  try {
    const auto trace = results.open_trace(index);
    const reports::Ledger ledger(*trace, run.devices);
    if (ledger.devices().size() == run.ledger.size() && !run.ledger.empty())
      run.sketch = sketch_typical_step(ledger, page_columns);
  } catch (const InputError& error) {
    tell(fmt::format("the page is drawn from the report alone: {}", error.what()));
  }
}

}  // namespace

int export_command(const ExportArguments& arguments) {
  if (arguments.chrome.empty() && arguments.csv.empty() && arguments.html.empty())
    throw InputError("export needs --chrome FILE, --csv FILE or --html FILE");
  const Results results(arguments.paths);
  check_export_targets(arguments, results);
  reports::Report report = results.report();
  if (!arguments.run.empty()) report.lead = choose_run(report, arguments.run);

  if (!arguments.chrome.empty()) export_chrome(results, report.lead, arguments.chrome);
  if (!arguments.csv.empty())
    deliver(arguments.csv, reports::to_csv_text(arguments.run.empty()
                                                    ? report
                                                    : reports::Report{.runs = {report.runs[report.lead]}}));
  if (!arguments.html.empty()) {
    if (!report.runs.empty()) sharpen_sketch(results, report.lead, report.runs[report.lead]);
    deliver(arguments.html, reports::to_html_text(report));
  }
  return exit_done;
}

}  // namespace scalescope::cli
