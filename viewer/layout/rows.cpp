#include "viewer/layout/rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "support/text/text.h"
#include "viewer/layout/wording.h"

namespace scalescope::viewer {
namespace {

constexpr size_t shallow_lanes = 4;
constexpr size_t max_pinned_at_first = 8;

/// The fewer the devices, the taller their ribbons.
float ribbon_points_for(size_t devices) {
  return devices <= 4 ? 46 : 30;
}

float row_points(RowKind kind, size_t lanes) {
  if (kind == RowKind::track) return static_cast<float>(lanes) * lane_points + 4;
  if (kind == RowKind::section) return 20;
  return kind == RowKind::heading ? 26 : 30;
}

/// With counters alone there are no steps to tell a layout from.
std::vector<reports::DeviceSection> sections_in(const Timeline& timeline) {
  const std::span<const reports::DeviceSection> sections = timeline.lateness().sections();
  if (!sections.empty()) return {sections.begin(), sections.end()};
  std::vector<size_t> all(timeline.devices().size());
  std::iota(all.begin(), all.end(), 0);
  return {{.devices = all}};
}

}  // namespace

TimelineRows::TimelineRows(const Timeline& timeline)
    : ribbon_points_(ribbon_points_for(timeline.devices().size())),
      group_of_device_(timeline.devices().size()),
      row_of_track_(timeline.trace().tracks().size()) {
  std::map<int32_t, size_t> held;
  for (const DeviceLine& device : timeline.devices()) ++held[device.totals.rank];
  // A rank's host follows the last of its devices.
  std::map<int32_t, size_t> to_come = held;
  for (const reports::DeviceSection& section : sections_in(timeline)) {
    add_section(section.title);
    for (const size_t device : section.devices) {
      add_device(timeline, device);
      const int32_t rank = timeline.devices()[device].totals.rank;
      if (--to_come[rank] == 0) add_host(timeline, rank, held[rank]);
    }
  }
  add_section("");
  for (const Rank& rank : timeline.trace().ranks()) {
    if (!held.contains(rank.rank)) add_host(timeline, rank.rank, 0);
  }
  const size_t devices = timeline.devices().size();
  const bool few = devices <= max_pinned_at_first;
  for (TimelineRow& row : rows_) row.pinned = row.kind == RowKind::ribbon && few && devices > 1;
  open_all(few);
}

void TimelineRows::add_section(const std::string& title) {
  section_rows_.push_back(title.empty() ? std::nullopt : std::optional(rows_.size()));
  if (!title.empty()) rows_.push_back({RowKind::section, section_rows_.size() - 1, groups_.size(), title});
}

void TimelineRows::add_device(const Timeline& timeline, size_t device) {
  const DeviceLine& line = timeline.devices()[device];
  group_of_device_[device] = groups_.size();
  add_group(line.label);
  if (timeline.trace().slice_count() > 0)  // Counters alone have no ledger to draw.
    add_row({RowKind::ribbon, device, 0, line.label});
  for (const TrackId stream : line.streams) add_track(timeline, stream);
  add_counters(timeline, line.totals.rank, line.totals.device);
}

void TimelineRows::add_host(const Timeline& timeline, int32_t rank, size_t devices) {
  if (devices != 1)
    add_group(timeline.trace().ranks().size() > 1 ? fmt::format("host of rank {}", rank) : "host");
  const std::span<const Track> tracks = timeline.trace().tracks();
  for (const Track& track : std::ranges::equal_range(tracks, rank, {}, &Track::rank)) {
    if (track.kind != TrackKind::stream) add_track(timeline, static_cast<TrackId>(&track - tracks.data()));
  }
  add_counters(timeline, rank, -1);
}

void TimelineRows::add_group(std::string title) {
  groups_.push_back({.first_row = rows_.size(), .section = section_rows_.size() - 1});
  add_row({.kind = RowKind::heading, .label = std::move(title)});
}

void TimelineRows::add_row(TimelineRow row) {
  row.group = groups_.size() - 1;
  rows_.push_back(std::move(row));
  groups_.back().end_row = rows_.size();
}

void TimelineRows::add_track(const Timeline& timeline, TrackId track) {
  if (timeline.lane_count(track) == 0) return;
  row_of_track_[track] = rows_.size();
  add_row({.kind = RowKind::track,
           .index = track,
           .label = track_label(timeline.trace().tracks()[track]),
           .lanes = timeline.lane_count(track)});
}

void TimelineRows::add_counters(const Timeline& timeline, int32_t rank, int32_t device) {
  const auto owner = [](const CounterSeries& series) { return std::pair(series[0].rank, series[0].device); };
  for (const CounterSeries& series :
       std::ranges::equal_range(timeline.counters(), std::pair(rank, device), {}, owner)) {
    add_row({.kind = RowKind::counter,
             .index = static_cast<size_t>(&series - timeline.counters().data()),
             .label = timeline.name(series[0].name)});
  }
}

void TimelineRows::append(std::vector<PlacedRow>& list, size_t row, bool leads) const {
  const std::optional<size_t> title = section_rows_[groups_[rows_[row].group].section];
  if (title && (list.empty() || list.back().row < *title))
    list.push_back({*title, height_of(list), row_points(RowKind::section, 1)});
  const size_t lanes = rows_[row].deep ? rows_[row].lanes : std::min(rows_[row].lanes, shallow_lanes);
  const RowKind kind = rows_[row].kind;
  list.push_back({row, height_of(list), kind == RowKind::ribbon ? ribbon_points_ : row_points(kind, lanes),
                  lanes, leads});
}

void TimelineRows::place_group(const RowGroup& group) {
  const auto matches = [&](size_t row) {
    return to_lower(rows_[row].label).find(filter_) != std::string::npos;
  };
  const std::optional<size_t> title = section_rows_[group.section];
  const bool whole = matches(group.first_row) || (title && matches(*title));
  size_t leader = group.first_row;
  std::vector<size_t> members;
  for (size_t row = group.first_row + 1; row < group.end_row; ++row) {
    if (rows_[row].pinned) {
      append(pinned_, row, false);
    } else if (rows_[row].kind == RowKind::ribbon) {
      leader = row;
    } else if (whole || matches(row)) {
      members.push_back(row);
    }
  }
  if (members.empty() && (!whole || leader == group.first_row)) return;
  append(scrolling_, leader, true);
  if (!group.open) return;
  for (const size_t row : members) append(scrolling_, row, false);
}

void TimelineRows::place() {
  pinned_.clear();
  scrolling_.clear();
  for (const RowGroup& group : groups_) place_group(group);
}

std::optional<PlacedRow> TimelineRows::find_track(TrackId track) const {
  const size_t row = row_of_track_[track];
  const std::vector<PlacedRow>& list = rows_[row].pinned ? pinned_ : scrolling_;
  const auto after = std::ranges::upper_bound(list, row, {}, &PlacedRow::row);
  if (after == list.begin()) return std::nullopt;
  const PlacedRow& found = *std::prev(after);
  const bool stands_in = found.leads && rows_[found.row].group == rows_[row].group;
  return found.row == row || stands_in ? std::optional(found) : std::nullopt;
}

std::vector<size_t> TimelineRows::rows_of(size_t group) const {
  std::vector<size_t> rows(groups_[group].end_row - groups_[group].first_row - 1);
  std::iota(rows.begin(), rows.end(), groups_[group].first_row + 1);
  return rows;
}

void TimelineRows::open_group(size_t group) {
  groups_[group].open = true;
  place();
}

void TimelineRows::toggle_section(size_t section) {
  const auto groups = std::ranges::equal_range(groups_, section, {}, &RowGroup::section);
  const bool open = !std::ranges::all_of(groups, &RowGroup::open);
  for (RowGroup& group : groups) group.open = open;
  place();
}

void TimelineRows::toggle_group(size_t group) {
  groups_[group].open = !groups_[group].open;
  place();
}

void TimelineRows::open_all(bool open) {
  for (RowGroup& group : groups_) group.open = open;
  place();
}

void TimelineRows::toggle_pin(size_t row) {
  rows_[row].pinned = !rows_[row].pinned;
  place();
}

void TimelineRows::toggle_depth(size_t row) {
  rows_[row].deep = !rows_[row].deep;
  place();
}

void TimelineRows::filter(std::string_view text) {
  filter_ = to_lower(trim(text));
  place();
}

void TimelineRows::reveal(TrackId track, size_t lane) {
  TimelineRow& row = rows_[row_of_track_[track]];
  row.deep = row.deep || lane >= shallow_lanes;
  open_group(row.group);
}

float height_of(std::span<const PlacedRow> rows) {
  return rows.empty() ? 0 : rows.back().top + rows.back().height;
}

std::span<const PlacedRow> rows_between(std::span<const PlacedRow> rows, float top, float bottom) {
  const auto first =
      std::ranges::upper_bound(rows, top, {}, [](const PlacedRow& row) { return row.top + row.height; });
  return {first, std::ranges::lower_bound(first, rows.end(), bottom, {}, &PlacedRow::top)};
}

}  // namespace scalescope::viewer
