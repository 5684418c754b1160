#include "support/resources/bulk.h"

#include <malloc.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <new>

#include "support/resources/settings.h"
#include "support/resources/spill.h"

namespace scalescope {
namespace {

/// Smaller blocks are not worth counting.
constexpr size_t min_bulk_bytes = 4096;
/// The heap would keep the pages of small blocks for good.
constexpr size_t kept_heap_bytes = 48 << 20;
constexpr size_t huge_page_bytes = 2 << 20;

struct BulkStore {
  std::atomic<size_t> heap_bytes = 0;
  std::atomic<size_t> most_heap_bytes = 0;  // Since the heap last gave its free pages back.
  SpillSpace spill;
};

BulkStore* bulk_store() {
  static auto* const store = new BulkStore;  // It outlives every array, static ones too.
  return store;
}

thread_local bool allocating_to_last = false;

/// It stands before each block. Every module has a store of its own, and traces pass between modules.
struct alignas(std::max_align_t) BulkHeader {
  BulkStore* store;
  bool spilled;
};

/// Filling an array takes a quarter of the time if its pages are huge.
void ask_for_huge_pages(char* block, size_t bytes) {
  const size_t skipped = -reinterpret_cast<uintptr_t>(block) % huge_page_bytes;
  if (bytes >= skipped + huge_page_bytes)
    madvise(block + skipped, (bytes - skipped) / huge_page_bytes * huge_page_bytes, MADV_HUGEPAGE);
}

}  // namespace

LastingBulk::LastingBulk() {
  allocating_to_last = true;
}

LastingBulk::~LastingBulk() {
  allocating_to_last = false;
}

void* allocate_bulk(size_t bytes) {
  if (bytes < min_bulk_bytes) return operator new(bytes);
  BulkStore* store = bulk_store();
  bytes += sizeof(BulkHeader);

  // Half of the memory is for the heap, and once that has been full it gets only scratch. The files' pages
  // get a quarter, and the rest is for what is touched before the process can let go of them.
  const size_t half_bytes = bulk_memory_bytes() / 2;
  const bool lasts = allocating_to_last || bytes > max_scratch_bytes;
  if ((lasts && store->spill.taken_bytes() > 0) ||
      store->heap_bytes + bytes > (lasts ? half_bytes - half_bytes / 8 : half_bytes))
    return new (store->spill.take(bytes, half_bytes / 2)) BulkHeader{store, true} + 1;
  auto* block = static_cast<char*>(operator new(bytes));
  if (const size_t now = store->heap_bytes += bytes; now > store->most_heap_bytes)
    store->most_heap_bytes = now;
  ask_for_huge_pages(block, bytes);
  return new (block) BulkHeader{store, false} + 1;
}

void free_bulk(void* block, size_t bytes) noexcept {
  if (bytes < min_bulk_bytes) return operator delete(block);
  BulkHeader* header = static_cast<BulkHeader*>(block) - 1;
  bytes += sizeof(BulkHeader);
  if (header->spilled) return header->store->spill.give_back(reinterpret_cast<char*>(header), bytes);
  BulkStore* store = header->store;
  operator delete(header);
  if (const size_t now = store->heap_bytes -= bytes; now + kept_heap_bytes < store->most_heap_bytes) {
    store->most_heap_bytes = now;
    malloc_trim(0);
  }
}

}  // namespace scalescope
