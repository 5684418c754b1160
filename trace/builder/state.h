#pragma once

// What a TraceBuilder holds. builder.cpp adds to it, merge.cpp joins several, and finish.cpp makes the trace.

#include <cstdint>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "support/resources/bulk.h"
#include "trace/builder/builder.h"
#include "trace/builder/groups.h"
#include "trace/model/name_table.h"

namespace scalescope {

struct TraceBuilder::State {
  /// In the order of a finished trace's tracks.
  using TrackKey = std::tuple<int32_t, TrackKind, int32_t, int64_t>;

  Trace trace;  // Unlinked, and without its names, until finish().
  BasicNameTable<BulkAllocator> names;
  std::map<int32_t, Rank> ranks;
  std::map<std::pair<int32_t, int32_t>, Device> devices;
  std::map<TrackKey, TrackId> track_ids;
  BulkVector<SyncRecord> syncs;
  std::map<NameId, std::vector<int32_t>> listed_groups;
  std::vector<UnsizedCollective> unsized;
  std::vector<SliceId> unplaced_peers;

  [[noreturn]] static void refuse_more_slices();
  int64_t& count(Defect defect) { return trace.defects_[static_cast<size_t>(defect)]; }
  /// For what finish() finds in the slices: a stored trace brings along the count of its first finish().
  void raise_to(Defect defect, int64_t found) { count(defect) = std::max(count(defect), found); }
  uint32_t meaning_id(NameId name, SliceKind kind);
  std::map<int32_t, Rank> all_ranks() const;

  // The steps of finish():
  void list_ranks_and_devices();
  void classify_names();
  void sort_group_members();
  void sort_tracks();
  void sort_slices();
  void apply_clock_offsets();
  void link_ranks();
  void sort_edges_and_counters();
};

}  // namespace scalescope
