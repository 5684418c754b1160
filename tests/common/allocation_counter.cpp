#include "tests/common/allocation_counter.h"

#include <atomic>
#include <cerrno>
#include <cstdlib>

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

int64_t scalescope::test::allocations_so_far() {
  return allocations;
}
