// Sorts and links what a TraceBuilder has collected.

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "support/resources/parallel.h"
#include "support/text/text.h"
#include "trace/builder/exchanges.h"
#include "trace/builder/launches.h"
#include "trace/builder/order.h"
#include "trace/builder/repairs.h"
#include "trace/builder/state.h"
#include "trace/builder/syncs.h"
#include "trace/clocks/shift.h"

namespace scalescope {
namespace {

/// What linking one rank has found.
struct RankLinks {
  int64_t overlaps = 0;
  int64_t unlaunched = 0;
  int64_t overlong = 0;
  LostKernels lost;
  ResolvedSyncs syncs;
  std::vector<std::pair<SliceId, SliceDetail>> details;
};

/// Touches only the rank's own slices.
RankLinks link_rank(const Trace& trace, const RankTracks& tracks, std::span<const SyncRecord> syncs,
                    SliceColumns& slices) {
  RankLinks found;
  std::optional<CallIndex> calls;
  run_in_parallel([&] { found.overlaps = nest_slices(slices, tracks); },
                  [&] { found.unlaunched = link_launches(slices, tracks, calls.emplace(slices, tracks)); });
  if (trace.info().source == Source::import) {
    found.unlaunched -= link_graph_nodes(trace, tracks, slices);
    found.overlong = cut_overlong_work(trace, tracks, slices);
    found.lost = find_lost_kernels(trace, tracks, slices);
  }
  found.syncs = resolve_syncs(trace, tracks, *calls,
                              std::ranges::equal_range(syncs, tracks.rank, {}, &SyncRecord::rank));
  find_collective_kernels(trace, tracks, slices);
  // In the files of `record`, NCCL's ranges hold shares and numbers that their reader has yet to convert.
  if (trace.info().source == Source::import) found.details = inherit_collective_details(trace, tracks);
  return found;
}

}  // namespace

void TraceBuilder::State::list_ranks_and_devices() {
  for (const auto& [number, rank] : all_ranks()) trace.ranks_.push_back(rank);
  for (const Track& track : trace.tracks_) {
    if (track.kind == TrackKind::stream)
      devices.try_emplace({track.rank, track.device}, Device{.rank = track.rank, .index = track.device});
  }
  for (const auto& [key, device] : devices) trace.devices_.push_back(device);
}

/// An importer may have asked about names that no slice got. Trace::mentions() must not see those.
void TraceBuilder::State::classify_names() {
  std::vector<uint8_t> used(trace.meanings_.size());
  std::vector<uint16_t> kinds_seen(names.size());  // A bit for each SliceKind.
  for (SliceId slice = 0; slice < trace.slice_count(); ++slice) {
    const SliceKind kind = trace.kind(slice);
    uint16_t& seen = kinds_seen[trace.name_id(slice)];
    if ((seen >> static_cast<int>(kind) & 1) != 0) continue;
    seen |= 1 << static_cast<int>(kind);
    if (kind >= SliceKind::step) continue;
    if (const uint32_t id = meaning_id(trace.name_id(slice), kind); id < used.size()) used[id] = 1;
  }
  for (size_t id = 0; id < used.size(); ++id) {
    if (used[id] == 0) trace.meanings_[id] = {};
  }
}

/// NVTX and NCCL's profiler plugin may both describe a member. The one that knows the nodes knows most.
void TraceBuilder::State::sort_group_members() {
  std::vector<GroupMember>& members = trace.group_members_;
  for (const auto& [group, listed] : listed_groups) {
    const auto size = static_cast<int32_t>(listed.size());
    for (int32_t number = 0; number < size; ++number) {
      if (listed[number] >= 0) members.push_back({group, listed[number], number, size});
    }
  }
  const auto key = [](const GroupMember& member) {
    return std::tuple(member.group, member.group_rank, member.rank);
  };
  std::ranges::sort(members, std::greater(), &GroupMember::nodes);
  std::ranges::stable_sort(members, {}, key);
  members.erase(std::ranges::unique(members, {}, key).begin(), members.end());
}

void TraceBuilder::State::sort_tracks() {
  std::vector<Track> sorted;
  std::vector<TrackId> new_ids(track_ids.size());
  for (auto& [key, id] : track_ids) {
    sorted.push_back(std::move(trace.tracks_[id]));
    id = new_ids[id] = static_cast<TrackId>(sorted.size() - 1);
  }
  trace.tracks_ = std::move(sorted);
  if (std::ranges::is_sorted(new_ids)) return;
  for (TrackId& track : trace.slices_.track) track = new_ids[track];
  for (SyncRecord& sync : syncs) sync.stream = sync.stream == no_id ? no_id : new_ids[sync.stream];
}

void TraceBuilder::State::sort_slices() {
  const BulkVector<SliceId> old_ids = sort_columns(trace.slices_, trace.tracks_.size());
  if (old_ids.empty() || (trace.edges_.empty() && unsized.empty() && unplaced_peers.empty())) return;
  BulkVector<SliceId> new_ids(old_ids.size());
  for (SliceId slice = 0; slice < old_ids.size(); ++slice) new_ids[old_ids[slice]] = slice;
  for (Edge& edge : trace.edges_) edge = {new_ids[edge.from], new_ids[edge.to], edge.kind};
  for (UnsizedCollective& each : unsized) each.slice = new_ids[each.slice];
  for (SliceId& slice : unplaced_peers) slice = new_ids[slice];
}

void TraceBuilder::State::apply_clock_offsets() {
  for (TrackId track = 0; track < trace.tracks_.size(); ++track) {
    const Rank& rank = ranks[trace.tracks_[track].rank];
    if (rank.clock_offset_ns == 0) continue;
    for (const SliceId slice : trace.slices_of(track)) {
      shift_time(trace.slices_.start_ns[slice], rank.clock_offset_ns, rank);
      shift_time(trace.slices_.end_ns[slice], rank.clock_offset_ns, rank);
    }
  }
  for (CounterSample& sample : trace.counters_)
    shift_time(sample.time_ns, ranks[sample.rank].clock_offset_ns, ranks[sample.rank]);
}

void TraceBuilder::State::link_ranks() {
  if (!std::ranges::is_sorted(syncs, {}, &SyncRecord::rank))
    std::ranges::stable_sort(syncs, {}, &SyncRecord::rank);
  trace.slices_.link.assign(trace.slice_count(), no_id);
  const std::vector<RankLinks> all = map_in_parallel(trace.ranks_.size(), [&](size_t index) {
    return link_rank(trace, trace.tracks_of_rank(index), syncs, trace.slices_);
  });

  int64_t overlaps = 0;
  int64_t unlaunched = 0;
  LostKernels lost;
  for (const RankLinks& found : all) {
    for (const auto& [work, detail] : found.details) set_detail(trace.slices_, work, detail);
    overlaps += found.overlaps;
    unlaunched += found.unlaunched;
    count(Defect::overlong_work) += found.overlong;
    lost.launches += found.lost.launches;
    lost.launches_set_aside += found.lost.launches_set_aside;
    lost.steps_set_aside += found.lost.steps_set_aside;
    trace.edges_.insert(trace.edges_.end(), found.syncs.edges.begin(), found.syncs.edges.end());
    count(Defect::wait_without_record) += found.syncs.without_record;
    count(Defect::contradicted_wait) += found.syncs.contradicted;
  }
  raise_to(Defect::overlapping_ranges, overlaps);
  raise_to(Defect::kernel_without_launch, unlaunched);
  raise_to(Defect::launch_without_work, lost.launches);
  raise_to(Defect::launch_lost_outside_steps, lost.launches_set_aside);
  if (lost.steps_set_aside > 0) {
    trace.notes_.push_back(fmt::format(
        "The profiler lost kernels, so only the longest run of whole steps counts; {} left out.",
        lost.steps_set_aside == 1 ? "1 step is" : format_count(lost.steps_set_aside) + " steps are"));
  }
}

void TraceBuilder::State::sort_edges_and_counters() {
  BulkVector<Edge>& edges = trace.edges_;
  std::ranges::stable_sort(edges, {},
                           [](const Edge& edge) { return std::tie(edge.to, edge.from, edge.kind); });
  edges.erase(std::ranges::unique(edges).begin(), edges.end());
  edges.shrink_to_fit();
  std::ranges::stable_sort(trace.counters_, {}, [](const CounterSample& sample) {
    return std::tie(sample.rank, sample.device, sample.name, sample.time_ns);
  });
}

void TraceBuilder::set_aside() {
  state_->sort_tracks();
  state_->sort_slices();
  SliceColumns& slices = state_->trace.slices_;
  settle(slices.start_ns, slices.end_ns, slices.kind, slices.track, slices.name, slices.correlation,
         slices.blocks, slices.detail, slices.details, state_->trace.edges_, state_->syncs);
  state_->names.settle();
}

Trace TraceBuilder::finish() && {
  const std::unique_ptr<State> state = std::move(state_);
  for (NameId name = 0; name < state->names.size(); ++name)
    state->trace.names_.emplace_back(state->names[name]);
  state->list_ranks_and_devices();
  state->classify_names();
  state->sort_group_members();
  size_groups(state->trace, state->unsized, state->trace.slices_);
  place_peers(state->trace, state->unplaced_peers, state->trace.slices_);
  state->sort_tracks();
  state->sort_slices();
  state->apply_clock_offsets();
  state->link_ranks();
  state->sort_edges_and_counters();
  return std::move(state->trace);
}

}  // namespace scalescope
