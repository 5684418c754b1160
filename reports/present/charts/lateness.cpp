#include "reports/present/charts/lateness.h"

#include <algorithm>
#include <utility>

#include "reports/model/phrases.h"
#include "support/statistics.h"

namespace scalescope::reports {
namespace {

/// Transfers are left out with the waits: where ranks are missing, the two cannot be told apart.
PerBucket<int64_t> own_time_in(const DeviceLedger& device, size_t step) {
  PerBucket<int64_t> ns;
  for (const Segment& segment : std::ranges::equal_range(device.segments, step, {}, &Segment::step))
    ns[segment.bucket] += segment.duration_ns();
  ns[Bucket::transfer] = ns[Bucket::peer_wait] = ns[Bucket::unused] = 0;
  return ns;
}

/// The edges of equal parts of `count`, as near as whole numbers allow.
std::vector<size_t> even_edges(size_t count, size_t most_parts) {
  const size_t parts = std::min(count, std::max<size_t>(most_parts, 1));
  std::vector<size_t> edges(parts + 1);
  for (size_t part = 1; part <= parts; ++part) edges[part] = part * count / parts;
  return edges;
}

}  // namespace

LatenessMap::LatenessMap(const Ledger& ledger, const Stages& stages)
    : source_(ledger.trace().info().source),
      is_pipeline_(stages.is_pipeline()),
      sections_(sections_of(ledger, stages)) {
  for (const DeviceLedger& device : ledger.devices())
    rows_.push_back({.name = device_name(source_, device.totals), .steps = device.totals.steps});
  for (const DeviceSection& section : sections_)
    order_.insert(order_.end(), section.devices.begin(), section.devices.end());
  place_steps(ledger);
  cells_.resize(rows_.size() * columns());
  for (std::vector<size_t> peers : stages.peers) {
    std::erase_if(peers, [&](size_t device) { return !ledger.devices()[device].worked(); });
    compare_peers(ledger, peers);
  }
}

void LatenessMap::place_steps(const Ledger& ledger) {
  if (rows_.empty()) return;
  const std::vector<size_t> first_common = find_common_steps(ledger).first;
  const size_t common_column = std::ranges::max(first_common);
  std::vector<double> devices;
  for (size_t device = 0; device < rows_.size(); ++device) {
    const std::vector<int64_t>& bounds_ns = ledger.devices()[device].step_bounds_ns;
    const size_t first = rows_[device].first_column = common_column - first_common[device];
    step_ns_.resize(std::max(step_ns_.size(), first + bounds_ns.size() - 1));
    devices.resize(step_ns_.size());
    for (size_t step = 0; step + 1 < bounds_ns.size(); ++step) {
      step_ns_[first + step] += static_cast<double>(bounds_ns[step + 1] - bounds_ns[step]);
      ++devices[first + step];
    }
  }
  for (size_t column = 0; column < columns(); ++column) step_ns_[column] /= std::max(devices[column], 1.0);
  median_step_ns_ = median(step_ns_);
}

void LatenessMap::compare_peers(const Ledger& ledger, std::span<const size_t> peers) {
  std::vector<std::pair<size_t, size_t>> places;
  for (size_t column = 0; column < columns(); ++column) {
    for (const size_t device : peers) {
      if (column >= rows_[device].first_column &&
          std::cmp_less(step_of(device, column), ledger.devices()[device].totals.steps))
        places.emplace_back(device, column);
    }
    if (peers.size() == 1 && column + 1 < columns()) continue;
    compare(ledger, places);
    places.clear();
  }
  for (const size_t device : peers) rows_[device].has_peers = peers.size() > 1;
}

void LatenessMap::compare(const Ledger& ledger, std::span<const std::pair<size_t, size_t>> places) {
  if (places.empty()) return;
  std::vector<PerBucket<int64_t>> times;
  std::vector<double> own_ns;
  times.reserve(places.size());
  own_ns.reserve(places.size());
  for (const auto& [device, column] : places) {
    times.push_back(own_time_in(ledger.devices()[device], step_of(device, column)));
    own_ns.push_back(static_cast<double>(times.back().sum()));
  }
  // Of an even number this is the faster, so that one of two devices can be late.
  const size_t usual = median_index(own_ns);
  for (size_t index = 0; index < places.size(); ++index) {
    const auto [device, column] = places[index];
    const double late_ns = std::max(own_ns[index] - own_ns[usual], 0.0);
    const auto excess_ns = [&](Bucket bucket) { return times[index][bucket] - times[usual][bucket]; };
    cells_[device * columns() + column] = {static_cast<float>(late_ns),
                                           std::ranges::max(all_buckets, {}, excess_ns), true};
    rows_[device].mean_late_ns += late_ns / static_cast<double>(ledger.devices()[device].totals.steps);
  }
}

size_t LatenessMap::level_of(double late_ns) const {
  const auto reached = std::ranges::count_if(lateness_levels, [&](const LatenessLevel& level) {
    return late_ns > level.from_share * median_step_ns_;
  });
  return static_cast<size_t>(std::max<ptrdiff_t>(reached - 1, 0));
}

LatenessGrid LatenessMap::fold(size_t most_rows, size_t most_columns) const {
  LatenessGrid grid{even_edges(order_.size(), most_rows), even_edges(columns(), most_columns)};
  grid.blocks.reserve(grid.rows() * grid.columns());
  const auto weight = [](const LateCell& cell) { return std::pair(cell.recorded, cell.late_ns); };
  for (size_t row = 0; row < grid.rows(); ++row) {
    for (size_t part = 0; part < grid.columns(); ++part) {
      LateBlock latest{order_[grid.row_edges[row]], grid.column_edges[part]};
      for (size_t line = grid.row_edges[row]; line < grid.row_edges[row + 1]; ++line) {
        for (size_t column = grid.column_edges[part]; column < grid.column_edges[part + 1]; ++column) {
          const LateCell& cell = at(order_[line], column);
          if (weight(cell) > weight(latest.cell)) latest = {order_[line], column, cell};
        }
      }
      grid.blocks.push_back(latest);
    }
  }
  return grid;
}

}  // namespace scalescope::reports
