#include <optional>
#include <utility>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/what_if.h"
#include "loader/results.h"
#include "probes/import/import.h"
#include "reports/explain.h"
#include "reports/writers/json.h"
#include "reports/writers/summary.h"

namespace scalescope::cli {

int explain_command(const Invocation& invocation, const ExplainArguments& arguments) {
  check_json_target(invocation, arguments.paths);
  check_json_target(invocation, arguments.baseline);
  const WhatIf what_if(arguments);
  std::optional<Trace> trace = import_trace(arguments.paths);
  reports::Recording recording{label_for(arguments.paths),
                               reports::digest_trace(*trace, {arguments.devices, arguments.batch})};
  if (what_if.empty()) trace.reset();  // The baseline may need the memory.
  const std::string title = recording.label.name;
  std::optional<reports::Recording> baseline;
  if (!arguments.baseline.empty()) {
    baseline = read_recording(arguments.baseline, {.global_batch = arguments.baseline_batch});
    if (baseline->label.name == title) baseline->label.name += " (baseline)";
  }

  reports::Report report = reports::explain(std::move(recording), std::move(baseline));
  if (trace) what_if.answer(*trace, report.runs.front());
  report.version = invocation.version;
  report.command = invocation.command_line;
  report.title = title;
  emit(invocation, reports::to_summary_text(report, colours_for(invocation)), reports::to_json_text(report));
  return exit_done;
}

}  // namespace scalescope::cli
