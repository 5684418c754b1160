#pragma once

// What the reader of any format hands back.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "support/error.h"
#include "trace/builder/builder.h"

namespace scalescope {

/// The file is no trace at all, as opposed to a damaged one. In a folder it may be passed over.
class ForeignFile : public InputError {
 public:
  using InputError::InputError;
};

/// What a profiler's file of one process says about its place in the run.
struct ProcessFacts {
  std::optional<int32_t> rank;
  std::optional<int64_t> origin_ns;  // To be added to its times.
  bool cut_off = false;
  /// For a format that states no ranks, but whose recordings are known to be different processes: they are
  /// numbered in the order of these two.
  std::string host;
  std::optional<int32_t> ordinal;
};

struct Recording {
  std::filesystem::path path;
  TraceBuilder records;
  std::optional<ProcessFacts> process;  // Empty if the records already carry their ranks and final times.
  bool origin_applied = false;          // The records' times already count from the process's origin.
};

}  // namespace scalescope
