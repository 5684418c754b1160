#include "support/modules.h"

#include <system_error>

#include "support/error.h"

namespace scalescope {

std::filesystem::path module_path(std::string_view file) {
  std::error_code error;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) throw RunError("the program cannot find its own folder: " + error.message());
  return program.parent_path().parent_path() / "lib/scalescope" / file;
}

bool has_module(std::string_view file) {
  std::error_code unreadable;
  return std::filesystem::exists(module_path(file), unreadable);
}

}  // namespace scalescope
