#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/stop_signal.h"
#include "reports/writers/json.h"
#include "reports/writers/summary.h"
#include "scenarios/backends.h"
#include "scenarios/catalog.h"
#include "scenarios/overview.h"
#include "scenarios/reported.h"
#include "scenarios/sweep.h"
#include "support/error.h"
#include "support/files.h"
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

std::string results_line(const std::filesystem::path& folder) {
  return fmt::format("Results: {}\n", printable(shell_word(folder.native()), 1000));
}

int exit_status_of(const reports::Report& report) {
  if (report.interrupted) return stop_exit_status();
  return report.failures.empty() ? exit_done : exit_failed;
}

std::string closing_lines(const scenarios::Scenario& scenario, const RunArguments& arguments,
                          const std::filesystem::path& folder) {
  std::string text = results_line(folder);
  if (arguments.fixes.empty() && !scenario.fixes.empty())
    text += "Next: add --fix all to rerun with each fix and measure its gain.\n";
  return text;
}

/// Runs sweeps on the back end that the arguments choose.
class Runner {
 public:
  Runner(const Invocation& invocation, const RunArguments& arguments)
      : invocation_(invocation),
        arguments_(arguments),
        request_(request_of(arguments)),
        repeats_(scenarios::parse_whole("--repeat", arguments.repeat, 1, 1000)),
        out_(arguments.out) {
    if (arguments.backend != "sim") choose_real_backend();
    probe_ = probe_wanted(arguments, chosen_.backend ? chosen_.backend->source() : Source::sim);
    // The result folder does not exist yet, and --json may well point into it.
    if (std::filesystem::path(invocation.json).parent_path() / "" != arguments.out / "" ||
        arguments.out.empty()) {
      std::vector<std::filesystem::path> inputs(arguments.hardware.begin(), arguments.hardware.end());
      inputs.emplace_back(arguments.scenario);
      check_json_target(invocation, inputs);
    }
  }

  int run_one(const scenarios::Scenario& scenario) {
    const auto [report, folder] = sweep(scenario, out_);
    emit(invocation_, summary_of(report) + closing_lines(scenario, arguments_, folder),
         reports::to_json_text(report));
    return exit_status_of(report);
  }

  /// Each scenario gets a result folder of its own, inside one whose report holds all runs.
  int run_all() {
    if (arguments_.anchor) throw InputError("--anchor is one job's rate, so it cannot go with `run all`");
    if (std::ranges::any_of(request_.fixes, [](const std::string& fix) { return fix != "all"; }))
      throw InputError("`run all` reruns each scenario's first fix, or every one with --fix all");
    if (!arguments_.hardware.empty())
      scenarios::choose_hardware(arguments_.hardware, scenarios::Scenario().hardware);
    request_.first_fix = true;
    const scenarios::ResultFolder folder(out_, "all");
    scenarios::Overview overview(heading());
    const std::vector<std::string> names = scenarios::shipped_names("scenario");
    for (size_t index = 0; index < names.size() && !overview.report().interrupted; ++index) {
      if (!arguments_.brief)
        tell(fmt::format("scenario {} of {}: {}", index + 1, names.size(), names[index]));
      add_scenario(scenarios::load_scenario(names[index]), folder.path() / names[index], overview);
      write_file(folder.report_path(), reports::to_json_text(overview.report()));
    }
    emit(invocation_,
         results_line(folder.path()) + "Each scenario's folder has its summary.txt.\n\n" + overview.text(),
         reports::to_json_text(overview.report()));
    return exit_status_of(overview.report());
  }

 private:
  void choose_real_backend() {
    const std::optional<engine::cuda::Membership> member =
        scenarios::membership_from_launcher(arguments_.out);
    if (member && request_.devices.empty()) request_.devices = {member->world_size};
    if (member) out_ /= fmt::format("rank-{}", member->rank);
    chosen_ =
        scenarios::choose_backend(arguments_.backend, {member, [](const std::string& text) { tell(text); }});
    if (!arguments_.hardware.empty() || arguments_.anchor)
      throw InputError("--hardware and --anchor describe a simulated machine; add --backend sim");
  }

  reports::Report heading() const {
    return {.version = invocation_.version, .command = invocation_.command_line, .title = "all"};
  }

  std::string summary_of(const reports::Report& report) const {
    return arguments_.brief ? reports::to_brief_text(report)
                            : reports::to_summary_text(report, colours_for(invocation_));
  }

  void add_scenario(const scenarios::Scenario& scenario, const std::filesystem::path& out,
                    scenarios::Overview& overview) {
    try {
      reports::Report report = sweep(scenario, out).first;
      write_file(out / "summary.txt", reports::to_summary_text(report));
      overview.add(scenario, std::move(report));
    } catch (const InputError& error) {
      overview.add_failure(scenario, error.what());
    }
  }

  /// Returns the report and its folder, which is made only once the sweep is known to be sound.
  std::pair<reports::Report, std::filesystem::path> sweep(const scenarios::Scenario& scenario,
                                                          const std::filesystem::path& out) {
    scenarios::SweepOptions options{repeats_, &catch_stop_signals(), heading(), probe_};
    if (chosen_.backend)
      return finish({scenario, request_, *chosen_.backend, std::move(options)}, scenario, out);
    scenarios::Simulator simulator =
        scenarios::simulator_for(scenario, request_, {arguments_.hardware, arguments_.anchor}, options.stop);
    if (arguments_.hardware.empty())
      options.heading.reported = scenarios::simulate_reported(scenario, options.stop);
    return finish({scenario, request_, simulator, std::move(options)}, scenario, out);
  }

  std::pair<reports::Report, std::filesystem::path> finish(scenarios::Sweep sweep,
                                                           const scenarios::Scenario& scenario,
                                                           const std::filesystem::path& out) {
    const scenarios::ResultFolder folder(out, scenario.name);
    if (chosen_.backend && !std::exchange(warned_, true)) {
      if (!chosen_.reason.empty()) tell(chosen_.reason);
      warn_of_sharing(request_, *chosen_.backend);
    }
    scenarios::Progress silent;
    StderrProgress shown;
    return {sweep.run(folder, arguments_.brief ? silent : shown), folder.path()};
  }

  const Invocation& invocation_;
  const RunArguments& arguments_;
  scenarios::Request request_;
  int64_t repeats_;
  std::filesystem::path out_;
  scenarios::ChosenBackend chosen_;  // Empty for sim, whose machine is each scenario's own.
  bool probe_ = true;
  bool warned_ = false;
};

}  // namespace

int run_command(const Invocation& invocation, const RunArguments& arguments) try {
  if (arguments.scenario == "all") return Runner(invocation, arguments).run_all();
  const scenarios::Scenario scenario = scenarios::load_scenario(arguments.scenario);
  return Runner(invocation, arguments).run_one(scenario);
} catch (const Interrupted&) {
  return stop_exit_status();
}

}  // namespace scalescope::cli
