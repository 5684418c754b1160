#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <system_error>

#include "cli/commands.h"
#include "cli/link_log.h"
#include "cli/output.h"
#include "cli/stop_signal.h"
#include "engine/doctor/describe.h"
#include "engine/doctor/profile.h"
#include "engine/doctor/warnings.h"
#include "reports/writers/screen.h"
#include "scenarios/backends.h"
#include "support/error.h"
#include "support/files.h"
#include "support/shell.h"
#include "support/suggest.h"
#include "support/text.h"

namespace scalescope::cli {
namespace {

std::filesystem::path default_profile_path(std::string_view kind) {
  const std::filesystem::path folder = "results";
  std::error_code ignored;  // Checking the path reports it.
  std::filesystem::create_directory(folder, ignored);
  return folder / fmt::format("hardware-{}.json", kind);
}

std::filesystem::path checked_profile_path(const Invocation& invocation, const DoctorArguments& arguments,
                                           std::string_view kind) {
  std::filesystem::path out = arguments.out.empty() ? default_profile_path(kind) : arguments.out;
  std::vector<std::filesystem::path> inputs(arguments.hardware.begin(), arguments.hardware.end());
  inputs.push_back(arguments.from);
  check_output_file("--out", out, inputs);
  check_json_target(invocation, inputs);
  if (!invocation.json.empty() &&
      weakly_canonical(absolute(out)) == weakly_canonical(std::filesystem::absolute(invocation.json)))
    throw InputError("--json and the profile are the same file; name another");
  return out;
}

std::string warning_lines(const engine::doctor::Checkup& checkup) {
  reports::Screen screen;
  for (const std::string& warning : warnings_of(checkup)) screen.paragraph("Warning: " + warning, 0, 2);
  return screen.text().empty() ? "" : screen.text() + "\n";
}

}  // namespace

int doctor_command(const Invocation& invocation, const DoctorArguments& arguments) try {
  if (!arguments.from.empty())
    return write_profile_from_log(invocation, arguments,
                                  checked_profile_path(invocation, arguments, "links"));
  const std::vector<std::string> real_backends{"auto", "cuda", "cpu"};
  if (std::ranges::count(real_backends, arguments.backend) == 0)
    throw InputError(unknown_choice("back end to measure", arguments.backend, real_backends));
  const scenarios::ChosenBackend chosen = scenarios::choose_backend(arguments.backend);
  const std::filesystem::path out =
      checked_profile_path(invocation, arguments, chosen.backend->source() == Source::cpu ? "cpu" : "cuda");

  if (!chosen.reason.empty()) tell(chosen.reason);
  const auto checkup = engine::doctor::examine(*chosen.backend, {.stop = &catch_stop_signals()});
  write_file(out, to_text(to_json(profile_of(checkup))));
  emit(
      invocation,
      fmt::format("{}\n{}Profile: {}\n", describe(checkup), warning_lines(checkup), shell_word(out.native())),
      to_text(to_json(checkup)));
  return exit_done;
} catch (const Interrupted&) {
  return stop_exit_status();
}

}  // namespace scalescope::cli
