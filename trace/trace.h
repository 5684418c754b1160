#pragma once

#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/defect.h"
#include "trace/records.h"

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
  std::span<const Track> tracks() const { return tracks_; }
  std::span<const std::string> names() const { return names_; }
  /// Sorted by rank, device, name and time.
  std::span<const CounterSample> counters() const { return counters_; }
  const DefectCounts& defects() const { return defects_; }

  SliceId slice_count() const { return static_cast<SliceId>(start_ns_.size()); }
  SliceRange slices_of(TrackId track) const {
    return SliceRange(track_first_[track], track_first_[track + 1]);
  }

  int64_t start_ns(SliceId slice) const { return start_ns_[slice]; }
  int64_t end_ns(SliceId slice) const { return end_ns_[slice]; }
  int64_t duration_ns(SliceId slice) const { return end_ns_[slice] - start_ns_[slice]; }
  SliceKind kind(SliceId slice) const { return kind_[slice]; }
  TrackId track_id(SliceId slice) const { return track_[slice]; }
  const Track& track(SliceId slice) const { return tracks_[track_[slice]]; }
  NameId name_id(SliceId slice) const { return name_[slice]; }
  std::string_view name(SliceId slice) const { return names_[name_[slice]]; }
  uint32_t correlation(SliceId slice) const { return correlation_[slice]; }
  uint32_t blocks(SliceId slice) const { return blocks_[slice]; }
  /// A default SliceDetail for a slice that has none.
  const SliceDetail& detail(SliceId slice) const { return details_[detail_[slice]]; }

  /// The innermost host slice around this one on its thread, or no_id.
  SliceId parent(SliceId slice) const { return is_device_work(kind_[slice]) ? no_id : link_[slice]; }
  /// The call that launched this device work, or no_id. Under a graph launch, many share one.
  SliceId launch(SliceId work) const { return is_device_work(kind_[work]) ? link_[work] : no_id; }

  /// Sorted by `to`. Launches and stream order are implied, and not listed.
  std::span<const Edge> edges() const { return edges_; }
  std::span<const Edge> edges_into(SliceId slice) const;

 private:
  friend class TraceBuilder;

  TraceInfo info_;
  std::vector<Rank> ranks_;
  std::vector<Device> devices_;
  std::vector<Track> tracks_;
  std::vector<SliceId> track_first_{0};  // One more than there are tracks.
  std::vector<std::string> names_;

  std::vector<int64_t> start_ns_;
  std::vector<int64_t> end_ns_;
  std::vector<SliceKind> kind_;
  std::vector<TrackId> track_;
  std::vector<NameId> name_;
  std::vector<uint32_t> correlation_;
  std::vector<uint32_t> blocks_;
  std::vector<SliceId> link_;     // The parent of a host slice, the launch of device work.
  std::vector<uint32_t> detail_;  // Into details_, whose first entry is the default.
  std::vector<SliceDetail> details_{SliceDetail{}};

  std::vector<Edge> edges_;
  std::vector<CounterSample> counters_;
  DefectCounts defects_{};
};

}  // namespace scalescope
