#pragma once

// Hand-written pieces of PyTorch profiler files. Times are microseconds.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "probes/import/import.h"
#include "tests/common/files.h"

namespace scalescope::test {

std::string host_event(std::string_view category, std::string_view name, int ts, int dur,
                       std::string_view args = "");
std::string call_event(std::string_view name, int ts, int dur, int correlation);
/// On device 0. `args` are further fields, each after a comma.
std::string device_event(std::string_view category, std::string_view name, int ts, int dur, int stream,
                         int correlation, std::string_view args = "");
/// `fields` follow the events, each after a comma.
std::string pytorch_file(const std::vector<std::string>& events, std::string_view fields = "");

std::string gzip(std::string_view text);
std::string zstd(std::string_view text);

class ImportTest : public testing::Test {
 protected:
  /// Writes `bytes` to trace.json, and returns its path.
  std::filesystem::path save(std::string_view bytes) const;
  Trace read(std::string_view bytes) const { return import_trace(save(bytes)); }
  std::string error_of(std::string_view bytes) const;

  TempFolder folder;
};

}  // namespace scalescope::test
