#pragma once

// Arrays that grow with a trace. They lie in memory up to bulk_memory_bytes() between them, and beyond it in
// mapped temporary files, so the same code serves a trace of any size.

#include <cstddef>
#include <vector>

namespace scalescope {

/// Throws RunError if the temporary folder has no room.
void* allocate_bulk(size_t bytes);
void free_bulk(void* block, size_t bytes) noexcept;

/// An array above this size is taken to last from the start.
inline constexpr size_t max_scratch_bytes = 16 << 20;

/// What this thread allocates meanwhile is there to stay, so it leaves some of the memory to arrays that are
/// still being made.
class LastingBulk {
 public:
  LastingBulk();
  ~LastingBulk();
  LastingBulk(const LastingBulk&) = delete;
  LastingBulk& operator=(const LastingBulk&) = delete;
};

template <class Value>
struct BulkAllocator {
  using value_type = Value;

  BulkAllocator() = default;
  template <class Other>
  BulkAllocator(const BulkAllocator<Other>& /*other*/) {}

  Value* allocate(size_t count) { return static_cast<Value*>(allocate_bulk(count * sizeof(Value))); }
  void deallocate(Value* values, size_t count) noexcept { free_bulk(values, count * sizeof(Value)); }
  bool operator==(const BulkAllocator&) const = default;
};

template <class Value>
using BulkVector = std::vector<Value, BulkAllocator<Value>>;

/// For a rank's array that is complete, and is kept while the other ranks have their turns. It then takes
/// only its own size, and is written to a file at most once.
template <class... Value>
void settle(BulkVector<Value>&... arrays) {
  const LastingBulk lasting;
  const auto copy = []<class Array>(Array& values) {
    if (values.capacity() * sizeof(values[0]) <= max_scratch_bytes) values = Array(values);
  };
  (copy(arrays), ...);
}

}  // namespace scalescope
