#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "engine/backends/arithmetic.h"
#include "engine/backends/kernels/loops/loops.h"

namespace scalescope::engine::loops {
namespace {

/// Sums run in single precision, and so in full vectors, over this many elements at a time.
constexpr int64_t summed_run = 2048;

/// The mean and the deviation come from one pass over memory: each run is read twice while it is in the
/// cache, and its squared distances from its own mean are merged into the total.
struct RunningMoments {
  double count = 0;
  double mean = 0;
  double squares = 0;
  float min;
  float max;

  void add(const float* x, int64_t length) {
    float sum = 0;
    float low = min;
    float high = max;
#pragma omp simd reduction(+ : sum) reduction(min : low) reduction(max : high)
    for (int64_t i = 0; i < length; ++i) {
      sum += x[i];
      low = x[i] < low ? x[i] : low;
      high = x[i] > high ? x[i] : high;
    }
    min = low;
    max = high;

    const float center = sum / static_cast<float>(length);
    float spread = 0;
#pragma omp simd reduction(+ : spread)
    for (int64_t i = 0; i < length; ++i) spread += (x[i] - center) * (x[i] - center);

    const auto added = static_cast<double>(length);
    const double distance = center - mean;
    squares += spread + distance * distance * count * added / (count + added);
    count += added;
    mean += distance * added / count;
  }
};

template <int Group>
void count_bins(const float* x, int64_t count, const float* limits, int32_t bins, int32_t* counts) {
  std::array<int32_t, Group> found;
  for (int64_t i = 0; i < count; i += Group) {
    find_bins<Group>(x + i, limits, bins, found.data());
    for (const int32_t bin : found) ++counts[bin];
  }
}

}  // namespace

SCALESCOPE_VECTORIZED double dot(const float* x, const float* y, int64_t count) {
  double total = 0;
  for (int64_t first = 0; first < count; first += summed_run) {
    const int64_t end = std::min(count, first + summed_run);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = first; i < end; ++i) sum += x[i] * y[i];
    total += sum;
  }
  return total;
}

void run(const SumSquares& op, const MemoryView& memory) {
  const float* x = memory.floats(op.x);
  *memory.floats(op.total) += static_cast<float>(op.scale * dot(x, x, op.x.count));
}

SCALESCOPE_VECTORIZED void run(const Statistics& op, const MemoryView& memory) {
  const float* x = memory.floats(op.x);
  RunningMoments moments{.min = x[0], .max = x[0]};
  for (int64_t first = 0; first < op.x.count; first += summed_run) {
    moments.add(x + first, std::min(summed_run, op.x.count - first));
  }
  const Moments result{static_cast<float>(moments.mean),
                       static_cast<float>(std::sqrt(moments.squares / moments.count)), moments.min,
                       moments.max};
  std::memcpy(memory.address(op.result), &result, sizeof(result));
}

SCALESCOPE_VECTORIZED void run(const Histogram& op, const MemoryView& memory) {
  constexpr int searches = 32;
  const float* x = memory.floats(op.x);
  const float* limits = memory.floats(op.limits);
  const auto bins = static_cast<int32_t>(op.counts.count);
  int32_t* counts = memory.ints(op.counts);
  std::fill_n(counts, bins, 0);
  const int64_t grouped = op.x.count / searches * searches;
  count_bins<searches>(x, grouped, limits, bins, counts);
  count_bins<1>(x + grouped, op.x.count - grouped, limits, bins, counts);
}

}  // namespace scalescope::engine::loops
