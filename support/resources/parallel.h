#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <vector>

namespace scalescope {

/// Calls `work` with each index below `count`, on this thread and on as many more as have a core to spare.
/// Loops may nest, and share the cores. Indices are begun in order and none after a failure, so the
/// exception that comes out is the one that a plain loop would throw.
void for_each_in_parallel(size_t count, const std::function<void(size_t)>& work);

/// What `work` returns for each index, in their order.
template <class Work>
auto map_in_parallel(size_t count, const Work& work) {
  std::vector<std::invoke_result_t<const Work&, size_t>> results(count);
  static_assert(!std::is_same_v<decltype(results), std::vector<bool>>, "its elements share their bytes");
  for_each_in_parallel(count, [&](size_t index) { results[index] = work(index); });
  return results;
}

/// Runs a few different tasks as for_each_in_parallel() would.
template <class... Task>
void run_in_parallel(const Task&... tasks) {
  const std::array<std::function<void()>, sizeof...(Task)> all{std::cref(tasks)...};
  for_each_in_parallel(all.size(), [&](size_t index) { all[index](); });
}

}  // namespace scalescope
