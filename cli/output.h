#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "cli/commands.h"
#include "reports/writers/terminal_colour.h"

namespace scalescope::cli {

/// Throws InputError, before any work, if the file that `flag` names cannot be written or would replace one
/// of `inputs`.
void check_output_file(std::string_view flag, const std::filesystem::path& target,
                       std::span<const std::filesystem::path> inputs = {});
/// The same for --json, if it names a file.
void check_json_target(const Invocation& invocation, std::span<const std::filesystem::path> inputs = {});

/// The colours of the stream to which emit() prints its text: none unless it is a terminal.
reports::TerminalColours colours_for(const Invocation& invocation);

/// Prints `text` and writes `json` where --json says. With "-", the JSON takes standard output and the
/// text goes to standard error. Throws RunError if either cannot be written.
void emit(const Invocation& invocation, std::string_view text, std::string_view json);

/// A line on standard error.
void tell(std::string_view message);

/// Runs a command. If it throws, tells the error and returns the status for it.
int exit_status_of(const std::function<int()>& command);

}  // namespace scalescope::cli
