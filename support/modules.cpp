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

std::vector<int> packaged_cuda_majors() {
  std::vector<int> majors{13, 12};
  std::erase_if(majors, [](int major) { return !has_module(packaged_cuda_module(major)); });
  return majors;
}

std::string packaged_cuda_module(int major) {
  return "cuda-" + std::to_string(major) + ".so";
}

}  // namespace scalescope
