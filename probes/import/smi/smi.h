#pragma once

// What nvidia-smi and gpustat print, as a trace that has only counters.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "trace/builder.h"

namespace scalescope::smi {

inline constexpr int max_gpus = 256;
inline constexpr size_t max_readings = 4'000'000;

enum class Format : uint8_t { query, dmon, table, gpustat, bare_query };

/// Told from the start of a file, as plain text. Of several formats in one paste, the one with most readings.
std::optional<Format> format_of(std::string_view text);

/// Throws InputError, with `origin` and the line, if the text has no usable reading or passes a limit.
TraceBuilder read_log(std::string_view text, Format format, const std::string& origin);

}  // namespace scalescope::smi
