#include "trace/builder/builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <string>
#include <utility>

#include "support/error.h"
#include "support/text/text.h"
#include "trace/builder/state.h"
#include "trace/names/names.h"

namespace scalescope {
namespace {

/// Far more than anyone reads. It bounds what a file that brings its own notes can cost.
constexpr size_t max_notes = 1000;

}  // namespace

void TraceBuilder::State::refuse_more_slices() {
  throw LimitError(fmt::format("a trace holds at most {} events", format_count(max_slices)));
}

/// Thousands of names have a few dozen meanings between them.
uint32_t TraceBuilder::State::meaning_id(NameId name, SliceKind kind) {
  const NameUse use = name_use_of(kind);
  std::vector<Meaning>& meanings = trace.meanings_;
  uint32_t& id = trace.meaning_ids_[name][static_cast<size_t>(use)];
  if (id == no_id) {
    const Meaning found = meaning_of(names[name], use);
    id = static_cast<uint32_t>(std::ranges::find(meanings, found) - meanings.begin());
    if (id == meanings.size()) meanings.push_back(found);
  }
  return id;
}

std::map<int32_t, Rank> TraceBuilder::State::all_ranks() const {
  std::map<int32_t, Rank> all = ranks;
  for (const Track& track : trace.tracks_) all.try_emplace(track.rank, Rank{.rank = track.rank});
  for (const auto& [key, device] : devices) all.try_emplace(device.rank, Rank{.rank = device.rank});
  return all;
}

TraceBuilder::TraceBuilder() : state_(std::make_unique<State>()) {}
TraceBuilder::~TraceBuilder() = default;
TraceBuilder::TraceBuilder(TraceBuilder&&) noexcept = default;
TraceBuilder& TraceBuilder::operator=(TraceBuilder&&) noexcept = default;

TraceInfo& TraceBuilder::info() {
  return state_->trace.info_;
}

NameId TraceBuilder::intern(std::string_view name) {
  if (name.size() > max_name_bytes) {
    throw LimitError(fmt::format("the name {} is longer than the limit of {}", quote(name.substr(0, 40)),
                                 format_bytes(max_name_bytes)));
  }
  const auto [id, added] = state_->names.intern(name);
  if (added) state_->trace.meaning_ids_.push_back({no_id, no_id, no_id, no_id});
  return id;
}

Meaning TraceBuilder::meaning(NameId name, SliceKind kind) {
  const uint32_t id = state_->meaning_id(name, kind);
  return state_->trace.meanings_[id];
}

void TraceBuilder::add_rank(Rank rank) {
  Rank& slot = state_->ranks[rank.rank];
  slot = std::move(rank);
}

void TraceBuilder::add_device(Device device) {
  Device& slot = state_->devices[{device.rank, device.index}];
  slot = std::move(device);
}

void TraceBuilder::add_group_member(const GroupMember& member) {
  assert(member.group < state_->names.size());
  state_->trace.group_members_.push_back(member);
}

void TraceBuilder::add_group(NameId group, std::vector<int32_t> ranks) {
  assert(group < state_->names.size());
  std::vector<int32_t>& known = state_->listed_groups[group];
  const auto stated = [](const std::vector<int32_t>& list) {
    return std::ssize(list) - std::ranges::count(list, -1);
  };
  if (stated(ranks) > stated(known)) known = std::move(ranks);
}

TrackId TraceBuilder::add_track(Track track) {
  std::vector<Track>& tracks = state_->trace.tracks_;
  const auto [entry, added] = state_->track_ids.try_emplace({track.rank, track.kind, track.device, track.id},
                                                            static_cast<TrackId>(tracks.size()));
  if (added) {
    if (tracks.size() == max_tracks)
      throw LimitError(fmt::format("a trace holds at most {} threads and streams", format_count(max_tracks)));
    tracks.push_back(std::move(track));
  } else if (!track.name.empty()) {
    tracks[entry->second].name = std::move(track.name);
  }
  return entry->second;
}

SliceId TraceBuilder::add_slice(const SliceRecord& slice, const SliceDetail& detail) {
  Trace& trace = state_->trace;
  assert(slice.track < trace.tracks_.size() && slice.name < state_->names.size());
  if (slice.end_ns < slice.start_ns) {
    note(Defect::negative_duration);
    return no_id;
  }
  if (slice.start_ns < -max_time_ns || slice.end_ns > max_time_ns ||
      is_device_work(slice.kind) != (trace.tracks_[slice.track].kind == TrackKind::stream)) {
    note(Defect::malformed_event);
    return no_id;
  }
  SliceColumns& slices = trace.slices_;
  if (slices.size() == max_slices) State::refuse_more_slices();
  slices.start_ns.push_back(slice.start_ns);
  slices.end_ns.push_back(slice.end_ns);
  slices.kind.push_back(slice.kind);
  slices.track.push_back(slice.track);
  slices.name.push_back(slice.name);
  slices.correlation.push_back(slice.correlation);
  slices.blocks.push_back(slice.blocks);
  const bool plain = detail == SliceDetail{};
  if (!plain && detail != slices.details.back()) slices.details.push_back(detail);
  slices.detail.push_back(plain ? 0 : static_cast<uint32_t>(slices.details.size() - 1));
  return slices.size() - 1;
}

void TraceBuilder::find_group_size(SliceId collective, bool bytes_are_a_share) {
  if (collective != no_id) state_->unsized.push_back({collective, bytes_are_a_share});
}

void TraceBuilder::find_peer_rank(SliceId collective) {
  if (collective != no_id) state_->unplaced_peers.push_back(collective);
}

void TraceBuilder::set_blocks(SliceId kernel, uint32_t blocks) {
  if (kernel != no_id) state_->trace.slices_.blocks[kernel] = blocks;
}

void TraceBuilder::add_sync(const SyncRecord& sync) {
  assert(sync.stream == no_id || sync.stream < state_->trace.tracks_.size());
  state_->syncs.push_back(sync);
}

void TraceBuilder::add_edge(const Edge& edge) {
  if (edge.from == no_id || edge.to == no_id) return;  // An end was dropped, and noted then.
  assert(std::max(edge.from, edge.to) < state_->trace.slice_count());
  state_->trace.edges_.push_back(edge);
}

void TraceBuilder::add_counter(const CounterSample& sample) {
  assert(sample.name < state_->names.size());
  state_->trace.counters_.push_back(sample);
}

void TraceBuilder::note(Defect defect, int64_t count) {
  state_->count(defect) += count;
}

void TraceBuilder::remark(std::string sentence) {
  std::vector<std::string>& notes = state_->trace.notes_;
  if (notes.size() < max_notes && std::ranges::count(notes, sentence) == 0)
    notes.push_back(std::move(sentence));
}

void TraceBuilder::recount(Defect defect, int64_t count) {
  state_->count(defect) = count;
}

}  // namespace scalescope
