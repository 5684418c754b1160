// The little of CUPTI 13.2 that shows on a machine with no driver: it can be told by a new function, and any
// call crashes.

#include <cstdlib>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int cuptiActivityEnable_v2() {
  std::abort();
}

extern "C" [[gnu::visibility("default")]] int cuptiGetVersion() {
  std::abort();
}
// NOLINTEND(readability-identifier-naming)
