// Faults planted in the shipped kernels, and in some that are written to be wrong.

#include "tests/engine/backends/emulator/emulator.h"

#include <gmock/gmock.h>

#include "tests/engine/backends/emulator/trials.h"

namespace scalescope::emulator {
namespace {

bool all_with_barriers_hold() {
  return reduce_holds(3000) && reduce_rows_holds(20, 100) && reduce_columns_holds(70, 33) &&
         count_bins_holds(3000, 300);
}

TEST(Emulator, CatchesEachMissingBarrier) {
  std::set<uint32_t> lines;
  {
    const Gpu sound;
    ASSERT_TRUE(all_with_barriers_hold());
    lines = sound.barrier_lines;
  }
  EXPECT_EQ(lines.size(), 6);
  for (const uint32_t line : lines) {
    for (uint64_t seed = 1; seed <= 3; ++seed) {
      Gpu gpu(seed);
      gpu.dropped_barrier_line = line;
      EXPECT_FALSE(all_with_barriers_hold()) << "line " << line << " of primitives.cuh, seed " << seed;
    }
  }
}

TEST(Emulator, CatchesAWrongTail) {
  Gpu gpu;
  EXPECT_TRUE(transform_holds(1500));
  EXPECT_FALSE(transform_holds(1500, 1));
  EXPECT_FALSE(transform_holds(1500, -1));
  gpu.drops_last_block = true;
  EXPECT_FALSE(for_each_holds(257));
  EXPECT_FALSE(transform_holds(1025));
  EXPECT_FALSE(reduce_holds(1025));
  EXPECT_FALSE(reduce_rows_holds(9, 100));
  EXPECT_FALSE(reduce_columns_holds(3, 33));
  EXPECT_FALSE(count_bins_holds(1025, 7));
}

void expect_fault(
    const std::string& words, dim3 grid, dim3 block, size_t shared_bytes,
    const std::function<void(Gpu&)>& kernel = [](Gpu&) {}) {
  Gpu gpu;
  EXPECT_THAT([&] { gpu.run(grid, block, shared_bytes, [&] { kernel(gpu); }); },
              testing::ThrowsMessage<KernelFault>(testing::HasSubstr(words)));
}

TEST(Emulator, RefusesWhatAGpuWouldNotRun) {
  expect_fault("invalid launch", 0, 32, 0);
  expect_fault("invalid launch", {1, 65'536}, 32, 0);
  expect_fault("invalid launch", 1, {33, 32}, 0);
  expect_fault("invalid launch", 1, 32, 49'153);
  expect_fault("only some threads", 2, 32, 0, [](Gpu& gpu) {
    if (gpu.position.thread.x != 31) gpu.barrier();
  });
  expect_fault("past the end of shared memory", 1, 33, 32,
               [](Gpu& gpu) { gpu.shared_memory()[gpu.position.thread.x] = {}; });
}

}  // namespace
}  // namespace scalescope::emulator
