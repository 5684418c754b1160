#pragma once

#include <algorithm>
#include <iterator>
#include <span>

namespace scalescope {

/// A stable sort for what is a few lists that are each in order, as the events of a rank's tracks are.
template <class Value, class Less>
void sort_by_merging_runs(std::span<Value> values, const Less& less) {
  if (std::ranges::is_sorted(values, less)) return;
  const auto middle = values.begin() + std::ssize(values) / 2;
  sort_by_merging_runs<Value>({values.begin(), middle}, less);
  sort_by_merging_runs<Value>({middle, values.end()}, less);
  // Only where the halves overlap is there anything to merge.
  const auto first = std::upper_bound(values.begin(), middle, *middle, less);
  std::inplace_merge(first, middle, std::lower_bound(middle, values.end(), *(middle - 1), less), less);
}

}  // namespace scalescope
