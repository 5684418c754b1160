#include "trace/graph/graph.h"

#include <algorithm>
#include <limits>

#include "support/resources/parallel.h"

namespace scalescope {

Graph::Graph(const Trace& trace) : trace_(trace) {
  SliceId host_slices = 0;
  for (TrackId track = 0; track < trace.tracks().size(); ++track) {
    host_slices_before_.push_back(host_slices);
    if (trace.tracks()[track].kind != TrackKind::stream) host_slices += trace.slices_of(track).size();
  }
  issuer_.resize(trace.slice_count() - host_slices);
  collective_.assign(issuer_.size(), no_id);

  // Ranks must issue a group's collectives in the same order, but may run them on several streams.
  const auto by_rank = map_in_parallel(trace.ranks().size(), [&](size_t index) {
    const RankTracks rank = trace.tracks_of_rank(index);
    for (const TrackId stream : rank.streams()) find_issuers(stream);
    std::vector<SliceId> own;
    for (const SliceId work : trace.work_of(rank)) {
      if (trace.kind(work) == SliceKind::collective) own.push_back(work);
    }
    std::ranges::stable_sort(own, {}, [&](SliceId work) { return issued_ns(work); });
    return own;
  });
  for (const std::vector<SliceId>& own : by_rank) members_.insert(members_.end(), own.begin(), own.end());
  matching_ = match_collectives(trace, members_);
  for (uint32_t index = 0; index < matching_.collectives.size(); ++index) {
    for (const SliceId member : matching_.collectives[index].members) collective_[index_of(member)] = index;
  }
}

void Graph::find_issuers(TrackId stream) {
  SliceId latest = no_id;
  for (const SliceId work : trace_.slices_of(stream)) {
    if (trace_.launch(work) != no_id) latest = trace_.launch(work);
    issuer_[index_of(work)] = latest;
  }
  if (latest != no_id) return;
  for (const SliceId work : trace_.slices_of(stream)) issuer_[index_of(work)] = work;
}

SliceId Graph::issuer(SliceId work) const {
  if (!is_device_work(trace_.kind(work))) return no_id;
  return issuer_[index_of(work)] == work ? no_id : issuer_[index_of(work)];
}

int64_t Graph::issued_ns(SliceId work) const {
  const SliceId issuer = issuer_[index_of(work)];
  return issuer == no_id ? std::numeric_limits<int64_t>::min() : trace_.start_ns(issuer);
}

SliceId Graph::previous(SliceId work) const {
  return work > 0 && trace_.track_id(work - 1) == trace_.track_id(work) ? work - 1 : no_id;
}

}  // namespace scalescope
