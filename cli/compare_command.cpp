#include <fmt/format.h>

#include <charconv>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/output.h"
#include "loader/choose_run.h"
#include "loader/results.h"
#include "reports/ledger/ledger.h"
#include "reports/writers/comparison.h"
#include "support/error.h"
#include "support/text.h"

namespace scalescope::cli {
namespace {

double parse_threshold(std::string_view text) {
  std::string_view digits = trim(text);
  if (digits.ends_with('%')) digits.remove_suffix(1);
  double percent = -1;
  const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), percent);
  const bool in_range = percent >= 0 && percent <= 1000;
  if (parsed.ptr != digits.data() + digits.size() || !in_range)
    throw InputError(fmt::format("--threshold takes a percentage from 0 to 1000, not {}", quote(text)));
  return percent / 100;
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

std::vector<reports::KernelChange> kernel_changes(const Results& a, const Results& b,
                                                  const reports::RunPair& pair) {
  try {
    const auto a_trace = a.open_trace(pair.a);
    const auto b_trace = b.open_trace(pair.b);
    return reports::compare_kernels(reports::Ledger(*a_trace, a.report().runs[pair.a].devices),
                                    reports::Ledger(*b_trace, b.report().runs[pair.b].devices));
  } catch (const InputError& error) {
    tell(fmt::format("kernels are not compared: {}", error.what()));
    return {};
  }
}

}  // namespace

int compare_command(const Invocation& invocation, const CompareArguments& arguments) {
  const double threshold = parse_threshold(arguments.threshold);
  const Results a(arguments.a);
  const Results b(arguments.b);
  check_json_target(invocation, a.inputs());
  check_json_target(invocation, b.inputs());
  refuse_counters(a, "A");
  refuse_counters(b, "B");

  reports::Compared compared{a.report(), b.report(),
                             reports::compare_reports(a.report(), b.report(), threshold)};
  const reports::Comparison& comparison = compared.comparison;
  if (comparison.pairs.empty()) refuse_unmatched(a.report(), b.report());
  compared.kernels = kernel_changes(a, b, comparison.most_telling());

  const bool incomplete = !comparison.gaps.empty() && !arguments.allow_missing;
  const bool passed = comparison.change() != reports::Change::slower && !incomplete;
  emit(invocation,
       reports::to_comparison_text(compared) +
           (incomplete ? "Failing because B is incomplete; --allow-missing accepts that.\n" : ""),
       reports::to_comparison_json(compared, passed));
  return passed ? exit_done : exit_failed;
}

}  // namespace scalescope::cli
