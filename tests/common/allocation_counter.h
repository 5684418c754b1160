#pragma once

#include <cstdint>

namespace scalescope::test {

/// The calls of the C allocator on all threads. Linking this stands in front of glibc's allocator, as the
/// sanitizers do, so the two cannot be in one program.
int64_t allocations_so_far();

}  // namespace scalescope::test
