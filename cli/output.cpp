#include "cli/output.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace scalescope::cli {
namespace {

namespace fs = std::filesystem;

bool put(FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

}  // namespace

void check_output_file(std::string_view flag, const fs::path& target, std::span<const fs::path> inputs) {
  const auto refuse = [&](std::string_view why) {
    throw InputError(fmt::format("{}: {} {}", flag, quote(target.native()), why));
  };
  std::error_code ignored;
  if (fs::is_directory(target, ignored)) refuse("is a folder; name a file");
  const fs::path folder = fs::absolute(target, ignored).parent_path();
  if (!fs::is_directory(folder, ignored)) refuse("is in a folder that does not exist");
  for (const fs::path& input : inputs) {
    if (fs::equivalent(input, target, ignored)) refuse("is one of the inputs; name another file");
    if (fs::exists(target, ignored) && fs::equivalent(input, folder, ignored)) {
      refuse("already exists in the folder being read; name another file");
    }
  }
}

void check_json_target(const Invocation& invocation, std::span<const fs::path> inputs) {
  if (!invocation.json.empty() && invocation.json != "-")
    check_output_file("--json", invocation.json, inputs);
}

reports::TerminalColours colours_for(const Invocation& invocation) {
  if (isatty(invocation.json == "-" ? STDERR_FILENO : STDOUT_FILENO) == 0)
    return reports::TerminalColours::none;
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value == nullptr ? "" : value);
  };
  return reports::terminal_colours(variable("TERM"), variable("COLORTERM"), variable("NO_COLOR"));
}

void emit(const Invocation& invocation, std::string_view text, std::string_view json) {
  const bool json_on_stdout = invocation.json == "-";
  if (json_on_stdout) put(stderr, text);
  const bool printed = put(stdout, json_on_stdout ? json : text);
  const int code = errno;
  if (!json_on_stdout && !invocation.json.empty()) write_file(invocation.json, json);
  if (!printed) throw RunError("cannot write to standard output: " + std::generic_category().message(code));
}

void tell(std::string_view message) {
  put(stderr, fmt::format("scalescope: {}\n", message));
}

int exit_status_of(const std::function<int()>& command) {
  try {
    return command();
  } catch (const InputError& error) {
    tell(error.what());
    return exit_bad_input;
  } catch (const std::bad_alloc&) {
    tell("out of memory");
  } catch (const std::exception& error) {
    tell(printable(error.what(), 2000));
  }
  return exit_failed;
}

}  // namespace scalescope::cli
