#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "probes/import/core/recording.h"

namespace scalescope {

/// The 3 of "rank3.json", "trace_rank-3.json.gz" or "worker3.pt.trace.json".
std::optional<int32_t> rank_in_name(const std::filesystem::path& path);

/// Does the part of joining that needs no other file, while this one is fresh in memory. It may be left out.
void set_aside(Recording& recording);

/// Joins the files of one run, of which there is at least one. Throws InputError if they are not one run.
TraceBuilder join_ranks(std::vector<Recording> recordings);

}  // namespace scalescope
