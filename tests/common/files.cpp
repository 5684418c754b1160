#include "tests/common/files.h"

#include <cstdlib>
#include <fstream>

namespace scalescope::test {

TempFolder::TempFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "scalescope-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw RunError("cannot make a folder like " + pattern);
  path_ = pattern;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempFolder::write(const std::filesystem::path& name, std::string_view bytes) const {
  std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

std::filesystem::path source_path(const std::filesystem::path& relative) {
  return SCALESCOPE_SOURCE_DIR / relative;
}

std::filesystem::path real_traces() {
  const char* chosen = std::getenv("SCALESCOPE_TRACES");
  return chosen != nullptr ? chosen : source_path("../shared/traces");
}

}  // namespace scalescope::test
