#include "trace/builder/order.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <tuple>
#include <utility>

#include "support/resources/bulk.h"
#include "support/resources/parallel.h"
#include "support/sorting.h"

namespace scalescope {
namespace {

/// A counting sort, so that a track whose slices arrived in order costs one pass.
BulkVector<SliceId> group_by_track(SliceColumns& slices, size_t track_count) {
  slices.track_first.assign(track_count + 1, 0);
  for (const TrackId track : slices.track) ++slices.track_first[track + 1];
  std::partial_sum(slices.track_first.begin(), slices.track_first.end(), slices.track_first.begin());
  std::vector<SliceId> next = slices.track_first;
  BulkVector<SliceId> order(slices.size());
  for (SliceId slice = 0; slice < slices.size(); ++slice) order[next[slices.track[slice]]++] = slice;
  return order;
}

/// Among slices that start together on a thread the longest is outermost, then the step, then the range,
/// and so on to the call. On a stream the shortest ran first.
bool comes_first(const SliceColumns& slices, SliceId left, SliceId right) {
  if (slices.start_ns[left] != slices.start_ns[right]) return slices.start_ns[left] < slices.start_ns[right];
  if (is_device_work(slices.kind[left])) {
    return std::tie(slices.end_ns[left], slices.correlation[left]) <
           std::tie(slices.end_ns[right], slices.correlation[right]);
  }
  return std::tie(slices.end_ns[left], slices.kind[left]) >
         std::tie(slices.end_ns[right], slices.kind[right]);
}

bool is_in_order(const SliceColumns& slices) {
  constexpr SliceId block = 1 << 18;
  std::atomic<bool> in_order = true;
  for_each_in_parallel(slices.size() / block + 1, [&](size_t index) {
    const auto first = static_cast<SliceId>(index * block);
    for (SliceId slice = first + 1; slice <= first + block && slice < slices.size() && in_order; ++slice) {
      if (slices.track[slice] == slices.track[slice - 1] ? comes_first(slices, slice, slice - 1)
                                                         : slices.track[slice] < slices.track[slice - 1])
        in_order = false;
    }
  });
  return in_order;
}

/// A range straddles Python frames by nature: one function opens it, and another closes it.
bool is_faulty_overlap(const SliceColumns& slices, SliceId earlier, SliceId later) {
  return slices.end_ns[earlier] > slices.start_ns[later] &&
         (slices.kind[earlier] == SliceKind::frame) == (slices.kind[later] == SliceKind::frame);
}

int64_t nest_track(SliceColumns& slices, size_t track) {
  int64_t overlaps = 0;
  const SliceId end = slices.track_first[track + 1];
  for (SliceId slice = slices.track_first[track] + 1; slice < end; ++slice) {
    // The slice before this one and its ancestors are the stack of open slices. An instant holds nothing.
    SliceId open = slice - 1;
    while (open != no_id &&
           (slices.end_ns[open] < slices.end_ns[slice] || slices.end_ns[open] == slices.start_ns[open])) {
      overlaps += is_faulty_overlap(slices, open, slice) ? 1 : 0;
      open = slices.link[open];
    }
    slices.link[slice] = open;
  }
  return overlaps;
}

template <class Value>
void gather(BulkVector<Value>& column, std::span<const SliceId> order) {
  BulkVector<Value> sorted(order.size());
  std::ranges::transform(order, sorted.begin(), [&](SliceId slice) { return column[slice]; });
  column = std::move(sorted);
}

}  // namespace

BulkVector<SliceId> sort_columns(SliceColumns& slices, size_t track_count) {
  if (is_in_order(slices)) {
    slices.track_first.clear();
    for (TrackId track = 0; track <= track_count; ++track)
      slices.track_first.push_back(
          static_cast<SliceId>(std::ranges::lower_bound(slices.track, track) - slices.track.begin()));
    return {};
  }
  BulkVector<SliceId> order = group_by_track(slices, track_count);
  const auto less = [&](SliceId left, SliceId right) { return comes_first(slices, left, right); };
  for_each_in_parallel(track_count, [&](size_t track) {
    sort_by_merging_runs(
        std::span(order.begin() + slices.track_first[track], order.begin() + slices.track_first[track + 1]),
        less);
  });
  // One column at a time on each thread, which bounds the extra memory and drops spare capacity.
  const auto sorting = [&](auto& column) { return [&] { gather(column, order); }; };
  run_in_parallel(sorting(slices.start_ns), sorting(slices.end_ns), sorting(slices.track),
                  sorting(slices.name), sorting(slices.correlation), sorting(slices.blocks),
                  sorting(slices.detail), sorting(slices.kind));
  slices.details.shrink_to_fit();
  return order;
}

int64_t nest_slices(SliceColumns& slices, const RankTracks& rank) {
  std::atomic<int64_t> overlaps = 0;
  for_each_in_parallel(rank.first_stream - rank.first,
                       [&](size_t thread) { overlaps += nest_track(slices, rank.first + thread); });
  return overlaps;
}

}  // namespace scalescope
