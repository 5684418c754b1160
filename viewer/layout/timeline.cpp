#include "viewer/layout/timeline.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "reports/model/phrases.h"
#include "support/resources/parallel.h"
#include "support/statistics.h"
#include "support/text/text.h"

namespace scalescope::viewer {
namespace {

void widen(TimeRange& range, TimeRange by) {
  range = {std::min(range.start_ns, by.start_ns), std::max(range.end_ns, by.end_ns)};
}

}  // namespace

Arrow transfer_arrow(const Trace& trace, SliceId one, SliceId other) {
  const auto likeness_to_send = [&](SliceId work) {
    const CollectiveOp operation = trace.operation(work);
    return std::tuple(operation == CollectiveOp::send, operation != CollectiveOp::receive,
                      trace.start_ns(work), work);
  };
  if (likeness_to_send(one) < likeness_to_send(other)) std::swap(one, other);
  return {one, other, std::min(trace.start_ns(one), trace.end_ns(other)), trace.end_ns(other)};
}

Timeline::Timeline(std::shared_ptr<const Trace> trace, const reports::Ledger& ledger)
    : trace_(std::move(trace)),
      tracks_(trace_->tracks().size()),
      dependencies_(ledger.dependencies().table()),
      collectives_(ledger.graph().collectives().begin(), ledger.graph().collectives().end()) {
  for (const std::string& name : trace_->names()) names_.push_back(printable(name, 300));
  devices_ = map_in_parallel(ledger.devices().size(), [&](size_t index) {
    const reports::DeviceLedger& device = ledger.devices()[index];
    return DeviceLine{.label = reports::device_name(trace_->info().source, device.totals),
                      .totals = device.totals,
                      .ribbon = Ribbon(device.segments),
                      .streams = device.streams,
                      .step_bounds_ns = device.step_bounds_ns};
  });
  index_collectives();
  index_tracks();
  index_counters();
  if (trace_->slice_count() > 0 && !devices_.empty()) {
    index_steps(ledger);
    lateness_ = reports::LatenessMap(ledger, reports::find_stages(ledger));
  }
  if (extent_.start_ns > extent_.end_ns) extent_ = {};
}

void Timeline::index_collectives() {
  for (uint32_t index = 0; index < collectives_.size(); ++index) {
    const std::vector<SliceId>& members = collectives_[index].members;
    for (const SliceId member : members) collective_index_.emplace_back(member, index);
    if (members.size() == 2 && is_point_to_point(trace_->operation(members[0])))
      transfers_.push_back(transfer_arrow(*trace_, members[0], members[1]));
  }
  std::ranges::sort(collective_index_);
  std::ranges::sort(transfers_, {}, &Arrow::from_ns);
}

void Timeline::index_tracks() {
  const std::vector<TrackOutline> outlines = map_in_parallel(
      tracks_.size(), [&](size_t track) { return outline_of(*trace_, static_cast<TrackId>(track)); });
  for (size_t track = 0; track < tracks_.size(); ++track) {
    tracks_[track].lane_count = outlines[track].lanes;
    widen(extent_, outlines[track].time);
  }
}

std::span<const Lane> Timeline::lanes(TrackId track) const {
  TrackLanes& own = tracks_[track];
  std::call_once(own.laid_out, [&] { own.lanes = split_into_lanes(*trace_, track); });
  return own.lanes;
}

void Timeline::index_counters() {
  const auto key = [](const CounterSample& sample) {
    return std::tie(sample.rank, sample.device, sample.name);
  };
  for (std::span<const CounterSample> rest = trace_->counters(); !rest.empty();) {
    const auto end = std::ranges::upper_bound(rest, key(rest.front()), {}, key);
    counters_.emplace_back(std::span(rest.begin(), end));
    widen(extent_, {rest.front().time_ns, std::prev(end)->time_ns});
    rest = {end, rest.end()};
  }
}

void Timeline::index_steps(const reports::Ledger& ledger) {
  for (const reports::DeviceLedger& device : ledger.devices()) {
    const std::vector<int64_t>& bounds_ns = device.step_bounds_ns;
    for (size_t step = 0; step + 1 < bounds_ns.size(); ++step) {
      if (step == steps_.size()) steps_.push_back({bounds_ns[step], bounds_ns[step + 1]});
      widen(steps_[step], {bounds_ns[step], bounds_ns[step + 1]});
    }
  }
  if (steps_.empty()) return;
  for (size_t step = 1; step < steps_.size(); ++step) {
    steps_[step].start_ns = std::max(steps_[step].start_ns, steps_[step - 1].start_ns);
    steps_[step - 1].end_ns = steps_[step].start_ns;
  }
  steps_.back().end_ns = std::max(steps_.back().end_ns, steps_.back().start_ns);
  widen(extent_, {steps_.front().start_ns, steps_.back().end_ns});

  std::vector<double> lengths_ns;
  lengths_ns.reserve(steps_.size());
  for (const auto& step : steps_) lengths_ns.push_back(static_cast<double>(step.length_ns()));
  typical_step_ = median_index(lengths_ns);
}

std::optional<size_t> Timeline::find_device(int32_t rank, int32_t index) const {
  const auto key = [](const DeviceLine& device) {
    return std::pair(device.totals.rank, device.totals.device);
  };
  const auto device = std::ranges::lower_bound(devices_, std::pair(rank, index), {}, key);
  if (device == devices_.end() || key(*device) != std::pair(rank, index)) return std::nullopt;
  return static_cast<size_t>(device - devices_.begin());
}

std::optional<size_t> Timeline::lane_of(SliceId slice) const {
  const std::span<const Lane> all = lanes(trace_->track_id(slice));
  for (size_t lane = 0; lane < all.size(); ++lane) {
    if (all[lane].find(slice) < all[lane].size()) return lane;
  }
  return std::nullopt;
}

std::span<const SliceId> Timeline::collective_of(SliceId slice) const {
  const auto entry = std::ranges::lower_bound(collective_index_, std::pair(slice, uint32_t{0}));
  if (entry == collective_index_.end() || entry->first != slice) return {};
  return collectives_[entry->second].members;
}

size_t Timeline::step_at(int64_t time_ns) const {
  const auto step = std::ranges::upper_bound(steps_, time_ns, {}, &TimeRange::end_ns);
  return std::min(static_cast<size_t>(step - steps_.begin()), steps_.size() - 1);
}

}  // namespace scalescope::viewer
