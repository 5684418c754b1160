#pragma once

#include <atomic>
#include <cstdint>

#include "support/error.h"

namespace scalescope {

/// Lets another thread see how far long work has come, and stop it.
struct Watch {
  std::atomic<int64_t> bytes_to_read = 0;  // Of the files that are known so far.
  std::atomic<int64_t> bytes_read = 0;
  std::atomic<bool> cancelled = false;
};

/// While it lives, what this thread does reports to the watch, and so does what it hands to other threads.
class WatchScope {
 public:
  explicit WatchScope(Watch* watch);
  ~WatchScope();
  WatchScope(const WatchScope&) = delete;
  WatchScope& operator=(const WatchScope&) = delete;

 private:
  Watch* outer_;
};

/// Null outside any scope.
Watch* current_watch();

inline void stop_if_cancelled() {
  if (const Watch* watch = current_watch(); watch != nullptr && watch->cancelled) throw Interrupted();
}

}  // namespace scalescope
