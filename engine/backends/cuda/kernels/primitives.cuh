#pragma once

#include <algorithm>
#include <cub/block/block_reduce.cuh>

#include "engine/backends/cuda/kernels/primitives.h"
#include "engine/backends/cuda/status.h"

namespace scalescope::engine::cuda {

constexpr int block_threads = 256;
/// A thread loads this many elements before it stores one. With fewer in flight, memory stands idle.
constexpr int thread_elements = 4;
/// Enough blocks to fill any GPU, and few enough for one block to sum their results.
constexpr int64_t max_summing_blocks = 512;
/// A block sums columns with a warp along each row, so that its loads coalesce.
constexpr int tile_columns = 32;
constexpr int tile_rows = 16;

inline unsigned blocks_for(int64_t count, int64_t per_block) {
  return static_cast<unsigned>((count + per_block - 1) / per_block);
}

inline unsigned summing_blocks(int64_t count, int64_t per_block, int64_t most = max_summing_blocks) {
  return static_cast<unsigned>(std::max<int64_t>(1, std::min<int64_t>(blocks_for(count, per_block), most)));
}

inline void check_launch() {
  check(cudaGetLastError(), "a kernel launch");
}

__device__ inline int64_t grid_thread() {
  return int64_t{blockIdx.x} * block_threads + threadIdx.x;
}
__device__ inline int64_t grid_threads() {
  return int64_t{gridDim.x} * block_threads;
}

__device__ inline void atomic_max(int32_t* target, int32_t value) {
  atomicMax(target, value);
}
__device__ inline void atomic_add(double* target, double value) {
  atomicAdd(target, value);
}

template <class Body>
__global__ void __launch_bounds__(block_threads) for_each_kernel(int64_t count, Body body) {
  const int64_t i = grid_thread();
  if (i < count) body(i);
}

template <class Body>
void for_each(const Queue& queue, int64_t count, Body body) {
  if (count == 0) return;
  for_each_kernel<<<blocks_for(count, block_threads), block_threads, 0, queue.stream>>>(count, body);
  check_launch();
}

template <class Value>
__global__ void __launch_bounds__(block_threads) transform_kernel(float* y, int64_t count, Value value) {
  const int64_t first = int64_t{blockIdx.x} * (block_threads * thread_elements) + threadIdx.x;
  if (first + (thread_elements - 1) * block_threads >= count) {
#pragma unroll 1
    for (int64_t i = first; i < count; i += block_threads) y[i] = value(i);
    return;
  }
  float values[thread_elements];
#pragma unroll
  for (int k = 0; k < thread_elements; ++k) values[k] = value(first + k * block_threads);
#pragma unroll
  for (int k = 0; k < thread_elements; ++k) y[first + k * block_threads] = values[k];
}

template <class Value>
void transform(const Queue& queue, float* y, int64_t count, Value value) {
  if (count == 0) return;
  const unsigned blocks = blocks_for(count, block_threads * thread_elements);
  transform_kernel<<<blocks, block_threads, 0, queue.stream>>>(y, count, value);
  check_launch();
}

/// The terms of a second pass, which sums what the blocks of the first have left.
template <class Sum>
struct PartialSums {
  const Sum* sums;
  __device__ Sum operator()(int64_t i, int64_t /*column*/ = 0) const { return sums[i]; }
};

template <class Sum>
struct Plus {
  __device__ Sum operator()(const Sum& left, const Sum& right) const { return left + right; }
};

/// One block finishes the sum. Several leave a partial sum each.
template <class Sum, class Term, class Finish>
__global__ void __launch_bounds__(block_threads)
    reduce_kernel(int64_t count, Term term, Finish finish, Sum* partials) {
  using BlockReduce = cub::BlockReduce<Sum, block_threads>;
  __shared__ typename BlockReduce::TempStorage storage;
  Sum sum{};
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) sum = sum + term(i);
  sum = BlockReduce(storage).Reduce(sum, Plus<Sum>{});
  if (threadIdx.x != 0) return;
  if (gridDim.x == 1) {
    finish(sum);
  } else {
    partials[blockIdx.x] = sum;
  }
}

template <class Sum, class Term, class Finish>
void reduce(const Queue& queue, int64_t count, Term term, Finish finish) {
  static_assert(max_summing_blocks * sizeof(Sum) <= reduction_scratch_bytes);
  auto* partials = reinterpret_cast<Sum*>(queue.scratch);
  const unsigned blocks = summing_blocks(count, block_threads * thread_elements);
  reduce_kernel<<<blocks, block_threads, 0, queue.stream>>>(count, term, finish, partials);
  check_launch();
  if (blocks == 1) return;
  reduce_kernel<<<1, block_threads, 0, queue.stream>>>(blocks, PartialSums<Sum>{partials}, finish, partials);
  check_launch();
}

/// One row of blocks finishes the sums. Several leave a row of partial sums each.
template <class Sum, class Term, class Finish>
__global__ void __launch_bounds__(tile_columns* tile_rows)
    reduce_columns_kernel(int64_t rows, int64_t columns, Term term, Finish finish, Sum* partials) {
  __shared__ Sum tile[tile_rows][tile_columns];
  const int64_t column = int64_t{blockIdx.x} * tile_columns + threadIdx.x;
  Sum sum{};
  if (column < columns) {
#pragma unroll 4
    for (int64_t row = blockIdx.y * tile_rows + threadIdx.y; row < rows; row += gridDim.y * tile_rows)
      sum = sum + term(row * columns + column, column);
  }
  tile[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y != 0 || column >= columns) return;
  for (int row = 1; row < tile_rows; ++row) sum = sum + tile[row][threadIdx.x];
  if (gridDim.y == 1) {
    finish(column, sum);
  } else {
    partials[blockIdx.y * columns + column] = sum;
  }
}

template <class Sum, class Term, class Finish>
void reduce_columns(const Queue& queue, int64_t rows, int64_t columns, Term term, Finish finish) {
  static_assert(max_summing_blocks * tile_columns * sizeof(Sum) <= reduction_scratch_bytes);
  auto* partials = reinterpret_cast<Sum*>(queue.scratch);
  const dim3 tile(tile_columns, tile_rows);
  const unsigned across = blocks_for(columns, tile_columns);
  const unsigned down = summing_blocks(rows, tile_rows * thread_elements, max_summing_blocks / across);
  reduce_columns_kernel<<<dim3(across, down), tile, 0, queue.stream>>>(rows, columns, term, finish, partials);
  check_launch();
  if (down == 1) return;
  reduce_columns_kernel<<<across, tile, 0, queue.stream>>>(down, columns, PartialSums<Sum>{partials}, finish,
                                                           partials);
  check_launch();
}

/// Weights crowd into few bins, so each block counts in shared memory and adds to the result once.
template <class BinOf>
__global__ void __launch_bounds__(block_threads)
    count_bins_kernel(int64_t count, int32_t* counts, int32_t bins, BinOf bin_of) {
  extern __shared__ int32_t block_counts[];
  for (int32_t bin = threadIdx.x; bin < bins; bin += block_threads) block_counts[bin] = 0;
  __syncthreads();
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) atomicAdd(&block_counts[bin_of(i)], 1);
  __syncthreads();
  for (int32_t bin = threadIdx.x; bin < bins; bin += block_threads) {
    if (block_counts[bin] != 0) atomicAdd(&counts[bin], block_counts[bin]);
  }
}

template <class BinOf>
void count_bins(const Queue& queue, int64_t count, int32_t* counts, int32_t bins, BinOf bin_of) {
  const unsigned blocks = summing_blocks(count, block_threads * thread_elements);
  count_bins_kernel<<<blocks, block_threads, bins * sizeof(int32_t), queue.stream>>>(count, counts, bins,
                                                                                     bin_of);
  check_launch();
}

}  // namespace scalescope::engine::cuda
