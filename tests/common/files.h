#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "support/error.h"

namespace scalescope::test {

/// A new empty folder, removed with its contents on destruction.
class TempFolder {
 public:
  TempFolder();
  ~TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  /// Writes `bytes` to `name` inside the folder, making its parents, and returns the file's path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

std::filesystem::path source_path(const std::filesystem::path& relative);

/// Real traces from other people, which are not part of the project: $SCALESCOPE_TRACES, or
/// ../shared/traces beside the checkout. Tests that need them skip when the folder is missing.
std::filesystem::path real_traces();

/// The message of the InputError that `action` throws, or "no error".
template <class Action>
std::string input_error_of(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace scalescope::test
