#pragma once

#include <string>
#include <string_view>

namespace scalescope::cli {

/// What a command's --help ends with: its examples, and anything else that its flags do not tell.
std::string help_footer(std::string_view command);

}  // namespace scalescope::cli
