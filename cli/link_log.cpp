#include "cli/link_log.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/output.h"
#include "engine/doctor/links/links.h"
#include "scenarios/simulator.h"
#include "support/error.h"
#include "support/files.h"
#include "support/shell.h"
#include "support/text.h"

namespace scalescope::cli {

int explain_link_log(const Invocation& invocation, const nccl_tests::Log& log) {
  const engine::doctor::ChosenTables chosen = engine::doctor::choose_tables(log);
  std::optional<Hardware> fitted;
  if (chosen.node != nullptr || chosen.network != nullptr) fitted = engine::doctor::with_links_of(log, {});
  std::string text = engine::doctor::describe_links(log, fitted);
  if (fitted) {
    text += fmt::format(
        "\nThis measures links, not a job. Lay it over a profile from `scalescope list` to use it:\n"
        "  scalescope run data-parallel --backend sim --hardware PROFILE --hardware {0}\n"
        "  scalescope explain TRACE --what-if devices=2,4,8 --gradient-mb 100 --hardware {0}\n"
        "  scalescope doctor --from {0} --hardware PROFILE --out mine.json\n",
        log.origin == "/dev/stdin" ? "LOG" : shell_word(log.origin));
  }
  emit(invocation, text, to_text(engine::doctor::links_to_json(log, fitted)));
  return exit_done;
}

int write_profile_from_log(const Invocation& invocation, const DoctorArguments& arguments,
                           const std::filesystem::path& out) {
  const std::optional<nccl_tests::Log> log = nccl_tests::read_if_log(arguments.from);
  if (!log) {
    throw InputError(
        fmt::format("--from: {} is no file with a log of nccl-tests; expected a table headed 'algbw busbw'",
                    quote(arguments.from.native())));
  }
  std::vector<std::string> words = arguments.hardware;
  words.push_back(absolute(arguments.from));
  const Hardware hardware = scenarios::choose_hardware(words);
  write_file(out, to_text(to_json(hardware)));
  Json json = engine::doctor::links_to_json(*log, hardware);
  json["profile"] = to_json(hardware);
  emit(invocation,
       fmt::format("{}\n{}.\nProfile: {}\n", engine::doctor::describe_links(*log, hardware),
                   printable(hardware.description), shell_word(out.native())),
       to_text(json));
  return exit_done;
}

}  // namespace scalescope::cli
