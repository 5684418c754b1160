#include "trace/builder/launches.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <span>

namespace scalescope {

CallIndex::CallIndex(const SliceColumns& slices, const RankTracks& rank) {
  for (SliceId slice = slices.track_first[rank.first]; slice < slices.track_first[rank.first_stream];
       ++slice) {
    if (slices.correlation[slice] != 0) entries_.push_back({slices.correlation[slice], slice});
  }
  if (!std::ranges::is_sorted(entries_, {}, &Entry::correlation))
    std::ranges::stable_sort(entries_, {}, &Entry::correlation);
}

SliceId CallIndex::find(uint32_t correlation) const {
  size_t hint = entries_.size();
  return find(correlation, hint);
}

SliceId CallIndex::find(uint32_t correlation, size_t& hint) const {
  constexpr size_t reach = 16;
  const size_t end = std::min(hint + reach, entries_.size());
  const bool near =
      hint < end && entries_[hint].correlation < correlation && correlation <= entries_[end - 1].correlation;
  const auto searched = near ? std::span(entries_).first(end).subspan(hint) : std::span(entries_);
  const Entry* found =
      std::to_address(std::ranges::lower_bound(searched, correlation, {}, &Entry::correlation));
  hint = static_cast<size_t>(found - entries_.data());
  return hint < entries_.size() && found->correlation == correlation ? found->call : no_id;
}

SliceId CallIndex::before(uint32_t correlation) const {
  const auto found = std::ranges::lower_bound(entries_, correlation, {}, &Entry::correlation);
  return found == entries_.begin() ? no_id : std::prev(found)->call;
}

int64_t link_launches(SliceColumns& slices, const RankTracks& rank, const CallIndex& calls) {
  int64_t unlaunched = 0;
  size_t hint = 0;
  for (SliceId work = slices.track_first[rank.first_stream]; work < slices.track_first[rank.end]; ++work) {
    slices.link[work] = calls.find(slices.correlation[work], hint);
    unlaunched += slices.link[work] == no_id ? 1 : 0;
  }
  return unlaunched;
}

}  // namespace scalescope
