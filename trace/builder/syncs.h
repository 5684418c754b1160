#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "support/resources/bulk.h"
#include "trace/builder/launches.h"
#include "trace/model/trace.h"

namespace scalescope {

struct ResolvedSyncs {
  BulkVector<Edge> edges;  // Unsorted, and maybe repeated.
  int64_t without_record = 0;
  int64_t contradicted = 0;
};

/// Replays one rank's sync records in the order of their calls. Its launches must be linked.
ResolvedSyncs resolve_syncs(const Trace& trace, const RankTracks& rank, const CallIndex& calls,
                            std::span<const SyncRecord> syncs);

}  // namespace scalescope
