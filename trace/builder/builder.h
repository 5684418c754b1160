#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "trace/model/trace.h"

namespace scalescope {

/// Times and clock offsets stay within this of zero (the year 2096), so that sums of two cannot overflow.
inline constexpr int64_t max_time_ns = 4'000'000'000'000'000'000;
inline constexpr SliceId max_slices = 1'000'000'000;
/// The longest templated kernel names have a few thousand bytes.
inline constexpr size_t max_name_bytes = 1'000'000;
inline constexpr size_t max_tracks = 1'000'000;

struct AddedSlices;

/// Collects records in any order, then sorts and links them. Not thread-safe.
///
/// The ids that it hands out are its own: finish() renumbers tracks and slices. Ranks and devices that
/// only a track mentions are added by themselves.
class TraceBuilder {
 public:
  TraceBuilder();
  ~TraceBuilder();
  TraceBuilder(TraceBuilder&&) noexcept;
  TraceBuilder& operator=(TraceBuilder&&) noexcept;

  TraceInfo& info();
  /// This and the adding of tracks and slices throw InputError past the limits above.
  NameId intern(std::string_view name);
  /// What an interned name says about a slice of this kind. Each is classified only once.
  Meaning meaning(NameId name, SliceKind kind);
  /// Adding a rank or a device again replaces its description.
  void add_rank(Rank rank);
  void add_device(Device device);
  void add_group_member(const GroupMember& member);
  /// For a source that lists the job's ranks in a group, by their numbers in it; -1 for any that it omits.
  /// Every member's file may repeat the list. assign_to() leaves these ranks as they are.
  void add_group(NameId group, std::vector<int32_t> ranks);
  /// Tracks with the same kind, rank, device and id are one track.
  TrackId add_track(Track track);

  /// Returns no_id, and notes the defect, for a slice that ends before it starts, lies beyond
  /// max_time_ns, or is on the wrong kind of track.
  SliceId add_slice(const SliceRecord& slice, const SliceDetail& detail = {});
  /// Has finish() find the size of this collective's group: the one that a member states, or else the number
  /// of devices that used the group, unless some are missing from the trace. With `bytes_are_a_share`, its
  /// bytes are then multiplied by that size, or become unknown with it.
  void find_group_size(SliceId collective, bool bytes_are_a_share);
  /// Has finish() turn this slice's peer_rank from a number within its group into a rank of the job, or into
  /// -1 if no member has that number.
  void find_peer_rank(SliceId collective);
  /// Replaces the grid size of a kernel that add_slice() returned.
  void set_blocks(SliceId kernel, uint32_t blocks);
  void add_sync(const SyncRecord& sync);
  /// For a source that knows both ends, by the ids that add_slice returned.
  void add_edge(const Edge& edge);
  void add_counter(const CounterSample& sample);
  void note(Defect defect, int64_t count = 1);
  /// Adds a sentence to Trace::notes().
  void remark(std::string sentence);
  /// Replaces the count, for a defect of the run as a whole, which its parts may each have noted.
  void recount(Defect defect, int64_t count);

  /// For a file of one rank that states its number only after its events: gives all records to `rank`.
  void assign_to(const Rank& rank);
  /// Likewise for its time origin, which this adds to all times. Throws InputError past max_time_ns, naming
  /// the rank's origin.
  void shift_times(int64_t origin_ns, const Rank& rank);
  /// For a file that has been read and waits for the others: does the sorting that finish() would, and gives
  /// up spare room. Ids of tracks and slices that were handed out no longer hold.
  void set_aside();
  /// The ranks added so far, by themselves or by a device or a track, in order.
  std::vector<Rank> ranks() const;
  /// Moves in the records of other ranks.
  void merge(TraceBuilder&& other);
  void merge(std::vector<TraceBuilder> others);

  /// Applies clock offsets, sorts, nests host slices, resolves correlations and sync records, and finds the
  /// kernels that communicate. It repairs an imported trace as repairs.h has it.
  Trace finish() &&;

 private:
  struct State;

  /// `first` is the id that the other's first slice is to get.
  AddedSlices merge_all_but_slices(TraceBuilder other, SliceId first);

  std::unique_ptr<State> state_;
};

}  // namespace scalescope
