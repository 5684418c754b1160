#pragma once

// How late each device is in each step. A device's own time is its step without transfers and waits for
// others. It is late by what that exceeds the median of its peers, the devices of its pipeline stage. One
// with no peers is held against its own median step.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "reports/present/charts/device_rows.h"
#include "reports/present/charts/palette.h"

namespace scalescope::reports {

struct LateCell {
  float late_ns = 0;                // Never negative.
  Bucket reason = Bucket::compute;  // Where it spends the most beyond the median.
  bool recorded = false;            // Whether the device has this step, and is given any work.
};

/// The latest cell of a block of the map.
struct LateBlock {
  size_t device = 0;
  size_t column = 0;
  LateCell cell;
};

/// The map at a size that can be drawn. A block spans its edge up to the next.
struct LatenessGrid {
  std::vector<size_t> row_edges;  // Into LatenessMap::order().
  std::vector<size_t> column_edges;
  std::vector<LateBlock> blocks;  // Row after row.

  size_t rows() const { return row_edges.size() - 1; }
  size_t columns() const { return column_edges.size() - 1; }
  const LateBlock& at(size_t row, size_t column) const { return blocks[row * columns() + column]; }
};

/// A row for each device, and a column for each step. It does not refer to the ledger.
class LatenessMap {
 public:
  LatenessMap() = default;
  LatenessMap(const Ledger& ledger, const Stages& stages);

  std::span<const DeviceSection> sections() const { return sections_; }
  /// The devices from top to bottom, as indices into the ledger.
  std::span<const size_t> order() const { return order_; }
  size_t columns() const { return step_ns_.size(); }
  const LateCell& at(size_t device, size_t column) const { return cells_[device * columns() + column]; }
  /// The device's own number for the step in a column that it has. Ranks may start to record at different
  /// steps.
  size_t step_of(size_t device, size_t column) const { return column - rows_[device].first_column; }
  const std::string& name_of(size_t device) const { return rows_[device].name; }
  int64_t steps_of(size_t device) const { return rows_[device].steps; }
  Source source() const { return source_; }
  bool is_pipeline() const { return is_pipeline_; }
  bool has_peers(size_t device) const { return rows_[device].has_peers; }
  /// Over the steps that the device has.
  double mean_late_ns(size_t device) const { return rows_[device].mean_late_ns; }

  /// How long each column's step takes on the average device.
  std::span<const double> step_ns() const { return step_ns_; }
  double median_step_ns() const { return median_step_ns_; }
  /// The entry of `lateness_levels` that this falls in.
  size_t level_of(double late_ns) const;

  /// At most so many rows and columns, and at least one of each unless the map is empty. A block keeps its
  /// latest cell, so that one stall among many steps is not lost.
  LatenessGrid fold(size_t most_rows, size_t most_columns) const;

 private:
  struct DeviceRow {
    std::string name;
    int64_t steps = 0;
    size_t first_column = 0;
    bool has_peers = false;
    double mean_late_ns = 0;
  };

  void place_steps(const Ledger& ledger);
  void compare_peers(const Ledger& ledger, std::span<const size_t> peers);
  /// Holds these cells, each a device and a column, against the median of them.
  void compare(const Ledger& ledger, std::span<const std::pair<size_t, size_t>> places);

  Source source_ = Source::import;
  bool is_pipeline_ = false;
  std::vector<DeviceSection> sections_;
  std::vector<size_t> order_;
  std::vector<DeviceRow> rows_;
  std::vector<LateCell> cells_;
  std::vector<double> step_ns_;
  double median_step_ns_ = 0;
};

struct LatenessLevel {
  double from_share = 0;  // Of the median step.
  std::string_view label;
  Colour on_light;
  Colour on_dark;

  constexpr Colour colour(Theme theme) const { return theme == Theme::light ? on_light : on_dark; }
};

/// The scale is fixed, so that a healthy run looks calm and two runs can be compared.
inline constexpr std::array<LatenessLevel, 6> lateness_levels{{{0, "under 2%", {0xE4EBF3}, {0x28303C}},
                                                               {0.02, "2 to 5%", {0xFCE3B8}, {0x54432C}},
                                                               {0.05, "5 to 10%", {0xF9BC72}, {0x87572A}},
                                                               {0.10, "10 to 25%", {0xEE8636}, {0xC26E22}},
                                                               {0.25, "25 to 50%", {0xC64E0C}, {0xF59A3C}},
                                                               {0.50, "over 50%", {0x7A2404}, {0xFFDCA3}}}};

}  // namespace scalescope::reports
