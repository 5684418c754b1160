#pragma once

#include <atomic>
#include <cstdint>

#include "engine/backends/executor/abort.h"

namespace scalescope::engine {

/// A count that only rises, and the one way in which a session's threads wait for each other.
///
/// It orders what came before an advance before what follows the wait for it, and nothing else. A mutex
/// would also order the waiter before the next thread to advance, and so hide a plan's races from
/// ThreadSanitizer. A waiter sleeps at once, since some device may need its core.
class Counter {
 public:
  void advance();
  /// Returns once the count is at least `target`, or throws Aborted.
  void wait_for(int64_t target, Abort& abort);

 private:
  /// Twice the count, plus one while a thread may be asleep.
  std::atomic<int64_t> word_ = 0;
};

}  // namespace scalescope::engine
