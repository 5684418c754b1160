#include "trace/model/trace.h"

#include <algorithm>

namespace scalescope {

std::span<const Edge> Trace::edges_into(SliceId slice) const {
  return std::ranges::equal_range(edges_, slice, {}, &Edge::to);
}

std::span<const GroupMember> Trace::members_of(NameId group) const {
  return std::ranges::equal_range(group_members_, group, {}, &GroupMember::group);
}

bool Trace::mentions(Topic topic) const {
  return std::ranges::any_of(meanings_, [&](const Meaning& each) { return each.has(topic); });
}

/// NCCL runs an all-to-all, a gather and a scatter as sends and receives, so for those the caller knows best.
CollectiveOp Trace::operation(SliceId collective) const {
  using enum CollectiveOp;
  const CollectiveOp stated = detail(collective).operation;
  CollectiveOp found = stated == none ? meaning(collective).operation : stated;
  if (found != none && !is_point_to_point(found)) return found;
  for (SliceId caller = launch(collective); caller != no_id; caller = parent(caller)) {
    const CollectiveOp named = meaning(caller).operation;
    if (named == none || kind(caller) == SliceKind::frame) continue;
    if (stated != none) return named == all_to_all || named == gather || named == scatter ? named : stated;
    if (kind(caller) != SliceKind::call || !is_point_to_point(named)) return named;
    found = named;
  }
  // With no caller to tell, several transfers at once are an all-to-all in a job that makes those.
  return found == send_receive && mentions(&Meaning::operation, all_to_all) ? all_to_all : found;
}

std::span<const Edge> Trace::edges_into(const RankTracks& rank) const {
  return {std::ranges::lower_bound(edges_, slices_.track_first[rank.first], {}, &Edge::to),
          std::ranges::lower_bound(edges_, slices_.track_first[rank.end], {}, &Edge::to)};
}

RankTracks Trace::tracks_of_rank(size_t index) const {
  const auto tracks = std::ranges::equal_range(tracks_, ranks_[index].rank, {}, &Track::rank);
  const auto streams = std::ranges::find(tracks, TrackKind::stream, &Track::kind);
  const auto id_at = [&](auto position) { return static_cast<TrackId>(position - tracks_.begin()); };
  return {ranks_[index].rank, id_at(tracks.begin()), id_at(streams), id_at(tracks.end())};
}

size_t Trace::rank_index(int32_t rank) const {
  return static_cast<size_t>(std::ranges::lower_bound(ranks_, rank, {}, &Rank::rank) - ranks_.begin());
}

}  // namespace scalescope
