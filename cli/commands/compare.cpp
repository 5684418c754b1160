#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <string>
#include <vector>

#include "cli/commands/commands.h"
#include "cli/commands/run_ledger.h"
#include "cli/terminal/numbers.h"
#include "cli/terminal/output.h"
#include "cli/terminal/reading_progress.h"
#include "reports/analysis/ledger/ledger.h"
#include "reports/compare/gate.h"
#include "reports/open/choose_run.h"
#include "reports/open/results.h"
#include "reports/present/export/markdown.h"
#include "reports/present/html/comparison_page.h"
#include "reports/present/terminal/comparison.h"
#include "support/error.h"
#include "support/text/text.h"

namespace scalescope::cli {
namespace {

constexpr std::string_view no_kernels = "kernels are not compared";

reports::Gate gate_of(const CompareArguments& arguments) {
  reports::Gate gate{.allow_missing = arguments.allow_missing, .strict = arguments.strict};
  if (!arguments.min_efficiency) return gate;
  const std::string& text = *arguments.min_efficiency;
  gate.min_efficiency = parse_percent("--min-efficiency", text);
  // Meant as a share, 0.8 would pass anything.
  if (gate.min_efficiency > 0 && gate.min_efficiency <= 0.01 && !text.ends_with('%')) {
    throw InputError(fmt::format("--min-efficiency takes a percentage: write {:g}, or {}% if that is meant",
                                 10'000 * *gate.min_efficiency, printable(text)));
  }
  return gate;
}

[[noreturn]] void refuse_unmatched(const reports::Report& a, const reports::Report& b) {
  std::string message = fmt::format("no run of A has the configuration of a run of B\n  A has {}\n  B has {}",
                                    list_runs(a), list_runs(b));
  if (!a.runs.empty() && !b.runs.empty()) {
    const std::vector<std::string> options =
        reports::differing_options(a.runs.front().label, b.runs.front().label);
    if (!options.empty()) message += "\n  their first runs differ in " + printable(join(options, ", "));
    message += "\n  to compare any two runs, name their trace files";
  }
  if (!b.failures.empty()) message += "\n  B failed with: " + printable(b.failures.front().error);
  throw InputError(message);
}

void refuse_counters(const Results& results, std::string_view side) {
  const reports::Report& report = results.report();
  if (report.runs.empty() || !report.runs[report.lead].counters) return;
  throw InputError(
      fmt::format("{} is a log of GPU use. It has no step times, and busier does not mean faster; compare "
                  "two timings with `scalescope estimate`, or two traces from `scalescope record`",
                  side));
}

std::vector<reports::KernelChange> kernel_changes(const reports::ComparedReports& compared,
                                                  const reports::Ledger& a, const reports::Ledger& b) {
  const reports::RunPair& pair = compared.comparison.deciding_pair();
  if (!is_excerpt(a, compared.a.runs[pair.a]) && !is_excerpt(b, compared.b.runs[pair.b]))
    return reports::compare_kernels(a, b);
  tell(fmt::format(
      "{}: the trace holds only a few of the run's steps; compare two subfolders of typical steps",
      no_kernels));
  return {};
}

}  // namespace

int compare_command(const Invocation& invocation, const CompareArguments& arguments) {
  const double threshold = parse_percent("--threshold", arguments.threshold);
  const reports::Gate gate = gate_of(arguments);
  const Results a = with_reading_progress([&] { return Results(arguments.a); });
  const Results b = with_reading_progress([&] { return Results(arguments.b); });
  std::vector<std::filesystem::path> inputs = a.inputs();
  std::ranges::move(b.inputs(), std::back_inserter(inputs));
  const OutputFile json("--json", invocation.json, OutputKind::comparison, inputs);
  const OutputFile html("--html", arguments.html, OutputKind::html, inputs);
  const OutputFile markdown("--markdown", arguments.markdown, OutputKind::markdown, inputs);
  html.require_apart_from(json);
  markdown.require_apart_from(json);
  markdown.require_apart_from(html);
  refuse_counters(a, "A");
  refuse_counters(b, "B");

  reports::ComparedReports compared{a.report(), b.report(),
                                    reports::compare_reports(a.report(), b.report(), threshold)};
  const reports::Comparison& comparison = compared.comparison;
  if (comparison.pairs.empty()) refuse_unmatched(a.report(), b.report());
  compared.reasons_to_fail = reports::reasons_to_fail(a.report(), b.report(), comparison, gate);
  const auto before = open_ledger(a, comparison.deciding_pair().a, no_kernels);
  const auto after = before ? open_ledger(b, comparison.deciding_pair().b, no_kernels) : nullptr;
  if (after) compared.kernels = kernel_changes(compared, before->ledger, after->ledger);

  if (html.wanted()) {
    html.write(to_html_text(compared, after ? &before->ledger : nullptr, after ? &after->ledger : nullptr,
                            invocation.version, invocation.command_line));
  }
  if (markdown.wanted()) markdown.write(to_markdown_text(compared));
  if (html.is_standard_output() || markdown.is_standard_output()) {
    json.write(to_comparison_json(compared));
  } else {
    emit(json, to_comparison_text(compared), to_comparison_json(compared));
  }
  return compared.reasons_to_fail.empty() ? exit_done : exit_failed;
}

}  // namespace scalescope::cli
