#pragma once

#include <filesystem>
#include <string_view>

namespace scalescope {

/// Where a part that is loaded at run time lies: in lib/scalescope/ beside the program's bin/, in a build
/// and in an installed tree alike. Throws RunError if the program cannot find itself.
std::filesystem::path module_path(std::string_view file);

/// Whether this build or installation has that part.
bool has_module(std::string_view file);

}  // namespace scalescope
