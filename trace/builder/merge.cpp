// Joins the TraceBuilders of several files.

#include <algorithm>
#include <string>
#include <utility>

#include "trace/builder/append.h"
#include "trace/builder/state.h"
#include "trace/clocks/shift.h"

namespace scalescope {
namespace {

void merge_info(TraceInfo& into, const TraceInfo& from, bool into_is_empty) {
  if (into.source == TraceInfo{}.source) into.source = from.source;
  if (into.framework.empty()) into.framework = from.framework;
  into.world_size = std::max(into.world_size, from.world_size);
  into.global_batch = std::max(into.global_batch, from.global_batch);
  if (into.loop == LoopFacts{}) into.loop = from.loop;
  into.cores = std::max(into.cores, from.cores);
  into.records_all_waits = from.records_all_waits && (into_is_empty || into.records_all_waits);
  into.devices_share_cores = into.devices_share_cores || from.devices_share_cores;
  into.threads_are_devices = into.threads_are_devices || from.threads_are_devices;
}

}  // namespace

void TraceBuilder::assign_to(const Rank& rank) {
  Trace& trace = state_->trace;
  state_->ranks = {{rank.rank, rank}};
  state_->track_ids.clear();
  for (Track& track : std::exchange(trace.tracks_, {})) {
    track.rank = rank.rank;
    add_track(std::move(track));
  }
  for (auto& [key, device] : std::exchange(state_->devices, {})) {
    device.rank = rank.rank;
    add_device(std::move(device));
  }
  for (GroupMember& member : trace.group_members_) member.rank = rank.rank;
  for (SyncRecord& sync : state_->syncs) sync.rank = rank.rank;
  for (CounterSample& sample : trace.counters_) sample.rank = rank.rank;
}

void TraceBuilder::shift_times(int64_t origin_ns, const Rank& rank) {
  if (origin_ns == 0) return;
  Trace& trace = state_->trace;
  for (CounterSample& sample : trace.counters_) shift_time(sample.time_ns, origin_ns, rank);
  for (int64_t& time_ns : trace.slices_.start_ns) shift_time(time_ns, origin_ns, rank);
  for (int64_t& time_ns : trace.slices_.end_ns) shift_time(time_ns, origin_ns, rank);
}

std::vector<Rank> TraceBuilder::ranks() const {
  std::vector<Rank> ranks;
  for (const auto& [number, rank] : state_->all_ranks()) ranks.push_back(rank);
  return ranks;
}

void TraceBuilder::merge(TraceBuilder&& other) {
  std::vector<TraceBuilder> one;
  one.push_back(std::move(other));
  merge(std::move(one));
}

void TraceBuilder::merge(std::vector<TraceBuilder> others) {
  std::vector<AddedSlices> parts;
  SliceId count = state_->trace.slice_count();
  for (TraceBuilder& other : others) {
    if (other.state_->trace.slice_count() > max_slices - count) State::refuse_more_slices();
    parts.push_back(merge_all_but_slices(std::move(other), count));
    count += parts.back().slices.size();
  }
  append_slices(state_->trace.slices_, std::move(parts));
}

AddedSlices TraceBuilder::merge_all_but_slices(TraceBuilder other, SliceId first) {
  const std::unique_ptr<State> from = std::move(other.state_);
  const Trace& added = from->trace;
  merge_info(info(), added.info(), first == 0);
  for (const auto& [number, rank] : from->ranks) add_rank(rank);
  for (const auto& [key, device] : from->devices) add_device(device);
  for (size_t defect = 0; defect < defect_count; ++defect)
    note(static_cast<Defect>(defect), added.defects()[defect]);
  for (const std::string& sentence : added.notes()) remark(sentence);

  std::vector<NameId> name_ids;
  name_ids.reserve(from->names.size());
  for (NameId name = 0; name < from->names.size(); ++name) name_ids.push_back(intern(from->names[name]));
  for (GroupMember member : added.group_members()) {
    member.group = name_ids[member.group];
    add_group_member(member);
  }
  for (auto& [group, listed] : from->listed_groups) add_group(name_ids[group], std::move(listed));
  std::vector<TrackId> track_ids;
  for (const Track& track : added.tracks()) track_ids.push_back(add_track(track));

  for (const UnsizedCollective& each : from->unsized)
    find_group_size(first + each.slice, each.bytes_are_a_share);
  for (const SliceId slice : from->unplaced_peers) find_peer_rank(first + slice);
  for (const Edge& edge : added.edges())
    state_->trace.edges_.push_back({first + edge.from, first + edge.to, edge.kind});
  for (SyncRecord sync : from->syncs) {
    if (sync.stream != no_id) sync.stream = track_ids[sync.stream];
    add_sync(sync);
  }
  for (CounterSample sample : added.counters()) {
    sample.name = name_ids[sample.name];
    add_counter(sample);
  }
  return {std::move(from->trace.slices_), std::move(name_ids), std::move(track_ids)};
}

}  // namespace scalescope
