// Counts the calls of the C allocator on all threads, by standing in front of glibc's.

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <vector>

#include "tests/engine/backends/layers.h"
#include "tests/engine/backends/rig.h"

namespace {
std::atomic<int64_t> allocations = 0;
}  // namespace

extern "C" {
void* glibc_malloc(size_t size) asm("__libc_malloc");
void* glibc_calloc(size_t count, size_t size) asm("__libc_calloc");
void* glibc_realloc(void* block, size_t size) asm("__libc_realloc");
void* glibc_memalign(size_t alignment, size_t size) asm("__libc_memalign");

[[gnu::visibility("default")]] void* malloc(size_t size) noexcept {
  ++allocations;
  return glibc_malloc(size);
}
[[gnu::visibility("default")]] void* calloc(size_t count, size_t size) noexcept {
  ++allocations;
  return glibc_calloc(count, size);
}
[[gnu::visibility("default")]] void* realloc(void* block, size_t size) noexcept {
  ++allocations;
  return glibc_realloc(block, size);
}
[[gnu::visibility("default")]] void* aligned_alloc(size_t alignment, size_t size) noexcept {
  ++allocations;
  return glibc_memalign(alignment, size);
}
[[gnu::visibility("default")]] int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  *block = aligned_alloc(alignment, size);
  return *block == nullptr ? ENOMEM : 0;
}
}

namespace scalescope::engine::test {
namespace {

constexpr int64_t counted_steps = 300;

int64_t allocations_in_steps(Rig& rig) {
  rig.options.expected_steps = 1 + counted_steps;
  rig.run();
  const int64_t before = allocations;
  rig.run(counted_steps);
  return allocations - before;
}

TEST(StepAllocation, NoneWithTheReferenceKernels) {
  PipelineRig rig(reference_backend());
  for (const Layer& layer : random_layers(0, 8)) add_layer(rig, layer, random_floats);
  EXPECT_EQ(allocations_in_steps(rig), 0);
}

/// oneDNN allocates inside each of its calls, so this step has only layers that do without it.
TEST(StepAllocation, NoneOfOurOwnWithTheFastestKernels) {
  PipelineRig rig(all_backends().at(1));
  for (const Layer& layer : random_layers(0, 8)) {
    if (layer.name != "convolution" && layer.name != "dense" && layer.name != "batch norm")
      add_layer(rig, layer, random_floats);
  }
  add_layer(rig, dense_layer({4, 256, 8}, true), random_floats);
  EXPECT_EQ(allocations_in_steps(rig), 0);
}

TEST(StepAllocation, IsSeenOnAnotherThread) {
  PipelineRig rig(reference_backend());
  rig.options.on_step = [kept = std::vector<Floats>()]() mutable { kept.emplace_back(1); };
  EXPECT_GE(allocations_in_steps(rig), counted_steps);
}

}  // namespace
}  // namespace scalescope::engine::test
