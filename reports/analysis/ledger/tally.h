#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "support/resources/bulk.h"

namespace scalescope::reports {

/// Amounts of time, each spread evenly over a stretch of the timeline, summed over any window quickly.
class Tally {
 public:
  /// The time that any of these stretches covers. They may overlap, and come in any order.
  static Tally of_union(std::vector<std::pair<int64_t, int64_t>> stretches) {
    std::ranges::sort(stretches);
    Tally covered;
    int64_t covered_ns = INT64_MIN;
    for (const auto& [start_ns, end_ns] : stretches) {
      const int64_t from_ns = std::max(start_ns, covered_ns);
      if (end_ns <= from_ns) continue;
      covered.add(from_ns, end_ns, end_ns - from_ns);
      covered_ns = end_ns;
    }
    return covered;
  }

  void reserve(size_t stretches) { entries_.reserve(stretches); }

  /// Stretches are added in order, and do not overlap.
  void add(int64_t start_ns, int64_t end_ns, int64_t amount_ns) {
    const int64_t before_ns = total_ns();
    if (!entries_.empty() && entries_.back().start_ns == start_ns) {
      entries_.back().amount_ns += amount_ns;
    } else {
      entries_.push_back({start_ns, end_ns, amount_ns, before_ns});
    }
  }

  int64_t total_ns() const {
    return entries_.empty() ? 0 : entries_.back().before_ns + entries_.back().amount_ns;
  }
  int64_t between(int64_t start_ns, int64_t end_ns) const { return until(end_ns) - until(start_ns); }

 private:
  struct Entry {
    int64_t start_ns;
    int64_t end_ns;
    int64_t amount_ns;
    int64_t before_ns;
  };

  int64_t until(int64_t time_ns) const {
    const auto entry = std::ranges::upper_bound(entries_, time_ns, {}, &Entry::end_ns);
    if (entry == entries_.end()) return total_ns();
    const double density =
        static_cast<double>(entry->amount_ns) / static_cast<double>(entry->end_ns - entry->start_ns);
    const int64_t inside_ns = std::max<int64_t>(time_ns - entry->start_ns, 0);
    return entry->before_ns + static_cast<int64_t>(density * static_cast<double>(inside_ns));
  }

  BulkVector<Entry> entries_;
};

}  // namespace scalescope::reports
