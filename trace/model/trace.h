#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/resources/bulk.h"
#include "trace/model/columns.h"
#include "trace/model/defect.h"
#include "trace/model/meaning.h"
#include "trace/model/records.h"

namespace scalescope {

enum class EdgeKind : uint8_t {
  wait,    // Device work `to` could not start before device work `from`, on another stream, had ended.
  sync,    // The blocking call `to` could not return before device work `from` had ended.
  signal,  // The call `to` could not return before the call `from`, on another thread, was made.
};

struct Edge {
  SliceId from = no_id;
  SliceId to = no_id;
  EdgeKind kind = EdgeKind::wait;

  bool operator==(const Edge&) const = default;
};

/// The tracks of one rank: threads from `first`, streams from `first_stream` to `end`.
struct RankTracks {
  int32_t rank = 0;
  TrackId first = 0;
  TrackId first_stream = 0;
  TrackId end = 0;

  auto threads() const { return std::views::iota(first, first_stream); }
  auto streams() const { return std::views::iota(first_stream, end); }
};

/// A finished timeline of one run, made by TraceBuilder. Times are nanoseconds on one clock.
///
/// Slices are columns, sorted by track, then start, with a parent before its children. Tracks are
/// sorted by rank, with threads before streams, and devices by rank, then index.
class Trace {
 public:
  using SliceRange = std::ranges::iota_view<SliceId, SliceId>;

  const TraceInfo& info() const { return info_; }
  std::span<const Rank> ranks() const { return ranks_; }
  std::span<const Device> devices() const { return devices_; }
  /// Sorted by group, then by the number within it. Not every source states them, or all of a group's.
  std::span<const GroupMember> group_members() const { return group_members_; }
  std::span<const GroupMember> members_of(NameId group) const;
  std::span<const Track> tracks() const { return tracks_; }
  std::span<const std::string> names() const { return names_; }
  /// Sorted by rank, device, name and time.
  std::span<const CounterSample> counters() const { return counters_; }
  const DefectCounts& defects() const { return defects_; }
  /// Sentences for the report on what the importer chose or doubted. A .scope file does not keep them.
  std::span<const std::string> notes() const { return notes_; }

  SliceId slice_count() const { return slices_.size(); }
  SliceRange slices_of(TrackId track) const { return slices_between(track, track + 1); }
  /// Of ranks()[index].
  RankTracks tracks_of_rank(size_t index) const;
  /// Where a rank is in ranks().
  size_t rank_index(int32_t rank) const;
  SliceRange slices_of(const RankTracks& rank) const { return slices_between(rank.first, rank.end); }
  SliceRange host_slices_of(const RankTracks& rank) const {
    return slices_between(rank.first, rank.first_stream);
  }
  SliceRange work_of(const RankTracks& rank) const { return slices_between(rank.first_stream, rank.end); }

  int64_t start_ns(SliceId slice) const { return slices_.start_ns[slice]; }
  int64_t end_ns(SliceId slice) const { return slices_.end_ns[slice]; }
  int64_t duration_ns(SliceId slice) const { return slices_.end_ns[slice] - slices_.start_ns[slice]; }
  SliceKind kind(SliceId slice) const { return slices_.kind[slice]; }
  TrackId track_id(SliceId slice) const { return slices_.track[slice]; }
  const Track& track(SliceId slice) const { return tracks_[slices_.track[slice]]; }
  NameId name_id(SliceId slice) const { return slices_.name[slice]; }
  std::string_view name(SliceId slice) const { return names_[slices_.name[slice]]; }
  uint32_t correlation(SliceId slice) const { return slices_.correlation[slice]; }
  uint32_t blocks(SliceId slice) const { return slices_.blocks[slice]; }
  SliceRecord record(SliceId slice) const { return slices_.record(slice); }
  /// A default SliceDetail for a slice that has none.
  const SliceDetail& detail(SliceId slice) const { return slices_.details[slices_.detail[slice]]; }

  /// What the slice's name says about it. A step's name says nothing.
  const Meaning& meaning(SliceId slice) const {
    if (kind(slice) >= SliceKind::step) return meanings_.front();
    return meanings_[meaning_ids_[name_id(slice)][static_cast<size_t>(name_use_of(kind(slice)))]];
  }
  /// Whether any slice's name has this value in a field: `mentions(&Meaning::wrapper, Wrapper::sharded)`.
  template <class Value>
  bool mentions(Value Meaning::* field, Value value) const {
    return std::ranges::find(meanings_, value, field) != meanings_.end();
  }
  bool mentions(Topic topic) const;
  /// What a collective does: as its source states it, or else by its name and those of its callers.
  CollectiveOp operation(SliceId collective) const;

  /// The innermost host slice around this one on its thread, or no_id.
  SliceId parent(SliceId slice) const { return is_device_work(kind(slice)) ? no_id : slices_.link[slice]; }
  /// The call that launched this device work, or no_id. Under a graph launch, many share one.
  SliceId launch(SliceId work) const { return is_device_work(kind(work)) ? slices_.link[work] : no_id; }

  /// Sorted by `to`. Launches and stream order are implied, and not listed.
  std::span<const Edge> edges() const { return edges_; }
  std::span<const Edge> edges_into(SliceId slice) const;
  std::span<const Edge> edges_into(const RankTracks& rank) const;

 private:
  friend class TraceBuilder;
  friend void align_clocks(Trace& trace);

  SliceRange slices_between(TrackId first, TrackId end) const {
    return SliceRange(slices_.track_first[first], slices_.track_first[end]);
  }

  TraceInfo info_;
  std::vector<Rank> ranks_;
  std::vector<Device> devices_;
  std::vector<GroupMember> group_members_;
  std::vector<Track> tracks_;
  std::vector<std::string> names_;
  std::vector<Meaning> meanings_{Meaning{}};          // Each once, and the empty one first.
  std::vector<std::array<uint32_t, 4>> meaning_ids_;  // By name, then NameUse; no_id if it has no such use.
  SliceColumns slices_;
  BulkVector<Edge> edges_;
  std::vector<CounterSample> counters_;
  DefectCounts defects_{};
  std::vector<std::string> notes_;
};

}  // namespace scalescope
