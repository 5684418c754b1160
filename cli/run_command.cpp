#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/stop_signal.h"
#include "reports/writers/json.h"
#include "reports/writers/summary.h"
#include "scenarios/backends.h"
#include "support/error.h"
#include "support/suggest.h"
#include "support/text.h"

namespace scalescope::cli {
namespace {

std::vector<std::string> list_items(const std::vector<std::string>& lists) {
  return lists.empty() ? lists : split(join(lists, ","), ',');
}

scenarios::Request request_of(const RunArguments& arguments) {
  scenarios::Request request{.fixes = list_items(arguments.fixes)};
  if (!arguments.devices.empty())
    request.devices = scenarios::parse_device_counts(list_items(arguments.devices));
  for (const std::string_view assignment : arguments.assignments) {
    const size_t equals = assignment.find('=');
    if (equals == std::string_view::npos) {
      throw InputError(fmt::format("--set takes KEY=VALUE or KEY=V1,V2, not {}", quote(assignment)));
    }
    scenarios::add_axis(request.options, scenarios::parse_axis(assignment.substr(0, equals),
                                                               split(assignment.substr(equals + 1), ',')));
  }
  return request;
}

bool probe_wanted(const RunArguments& arguments, Source source) {
  if (arguments.probe != "on" && arguments.probe != "off")
    throw InputError(unknown_choice("--probe setting", arguments.probe, {"on", "off"}));
  if (arguments.probe == "on" || source == Source::cuda) return arguments.probe == "on";
  tell("--probe off is for cuda; this back end times its steps with the probe, so it stays on");
  return true;
}

void warn_of_sharing(const scenarios::Request& request, const engine::Backend& backend) {
  const auto have = std::ssize(backend.devices());
  if (request.devices.empty() || request.devices.back() <= have) return;
  tell(fmt::format("{} devices will share {} {}, so their timings show contention, not scaling",
                   request.devices.back(), have, backend.source() == Source::cpu ? "cores" : "GPUs"));
}

std::string closing_lines(const scenarios::Scenario& scenario, const RunArguments& arguments,
                          const scenarios::ResultFolder& folder) {
  std::string text = fmt::format("Results: {}\n", printable(shell_word(folder.path().native()), 1000));
  if (arguments.fixes.empty() && !scenario.fixes.empty())
    text += "Next: add --fix all to rerun with each fix and measure its gain.\n";
  return text;
}

/// `backend` is a real one or a Simulator. `warn` is called once the sweep is known to be sound.
template <class Backend, class Warn>
int sweep_on(Backend& backend, const scenarios::Scenario& scenario, const scenarios::Request& request,
             const Invocation& invocation, const RunArguments& arguments, const std::filesystem::path& out,
             bool probe, const Warn& warn) {
  const int64_t repeats = scenarios::parse_whole("--repeat", arguments.repeat, 1, 1000);
  // The result folder does not exist yet, and --json may well point into it.
  if (std::filesystem::path(invocation.json).parent_path() / "" != arguments.out / "" ||
      arguments.out.empty()) {
    std::vector<std::filesystem::path> inputs(arguments.hardware.begin(), arguments.hardware.end());
    inputs.emplace_back(arguments.scenario);
    check_json_target(invocation, inputs);
  }
  scenarios::Sweep sweep(scenario, request, backend,
                         {repeats,
                          &catch_stop_signals(),
                          {.version = invocation.version, .command = invocation.command_line},
                          probe});

  const scenarios::ResultFolder folder(out, scenario.name);
  warn();
  const reports::Report report = [&] {
    scenarios::Progress silent;
    StderrProgress shown;
    return sweep.run(folder, arguments.brief ? silent : shown);
  }();

  emit(invocation,
       (arguments.brief ? reports::to_brief_text(report)
                        : reports::to_summary_text(report, colours_for(invocation))) +
           closing_lines(scenario, arguments, folder),
       reports::to_json_text(report));
  if (report.interrupted) return stop_exit_status();
  return report.failures.empty() ? exit_done : exit_failed;
}

}  // namespace

int run_command(const Invocation& invocation, const RunArguments& arguments) try {
  const scenarios::Scenario scenario = scenarios::load_scenario(arguments.scenario);
  scenarios::Request request = request_of(arguments);
  if (arguments.backend == "sim") {
    scenarios::Simulator simulator(scenario, {arguments.hardware, arguments.anchor}, &catch_stop_signals());
    return sweep_on(simulator, scenario, request, invocation, arguments, arguments.out,
                    probe_wanted(arguments, Source::sim), [] {});
  }
  const std::optional<engine::cuda::Membership> member = scenarios::membership_from_launcher(arguments.out);
  if (member && request.devices.empty()) request.devices = {member->world_size};
  const std::filesystem::path out =
      member ? arguments.out / fmt::format("rank-{}", member->rank) : arguments.out;
  const scenarios::ChosenBackend chosen =
      scenarios::choose_backend(arguments.backend, {member, [](const std::string& text) { tell(text); }});
  if (!arguments.hardware.empty() || arguments.anchor)
    throw InputError("--hardware and --anchor describe a simulated machine; add --backend sim");
  const bool probe = probe_wanted(arguments, chosen.backend->source());
  return sweep_on(*chosen.backend, scenario, request, invocation, arguments, out, probe, [&] {
    if (!chosen.reason.empty()) tell(chosen.reason);
    warn_of_sharing(request, *chosen.backend);
  });
} catch (const Interrupted&) {
  return stop_exit_status();
}

}  // namespace scalescope::cli
