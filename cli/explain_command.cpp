#include <optional>
#include <utility>

#include "cli/commands.h"
#include "cli/output.h"
#include "loader/results.h"
#include "reports/explain.h"
#include "reports/writers/json.h"
#include "reports/writers/summary.h"

namespace scalescope::cli {

int explain_command(const Invocation& invocation, const ExplainArguments& arguments) {
  check_json_target(invocation, arguments.paths);
  check_json_target(invocation, arguments.baseline);
  reports::Recording recording = read_recording(arguments.paths, {arguments.devices, arguments.batch});
  const std::string title = recording.label.name;
  std::optional<reports::Recording> baseline;
  if (!arguments.baseline.empty()) {
    baseline = read_recording(arguments.baseline, {.global_batch = arguments.baseline_batch});
    if (baseline->label.name == title) baseline->label.name += " (baseline)";
  }

  reports::Report report = reports::explain(std::move(recording), std::move(baseline));
  report.version = invocation.version;
  report.command = invocation.command_line;
  report.title = title;
  emit(invocation, reports::to_summary_text(report, colours_for(invocation)), reports::to_json_text(report));
  return exit_done;
}

}  // namespace scalescope::cli
