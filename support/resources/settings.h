#pragma once

// How much of the machine the work on a trace takes. Each throws InputError if its variable is no number.

#include <cstddef>

namespace scalescope {

/// $SCALESCOPE_THREADS, or else the cores that this thread may run on: a batch system often grants a few.
size_t thread_count();

/// What the large arrays may take of memory between them: $SCALESCOPE_MEMORY_MB, or else a default.
size_t bulk_memory_bytes();

}  // namespace scalescope
