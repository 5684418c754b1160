#pragma once

#include <atomic>
#include <cstdint>
#include <limits>

#include "engine/backends/executor/counter.h"

namespace scalescope::engine {

/// A plan's semaphore, for one thread that signals and one that awaits. Signalled tokens are numbered
/// from 0, and those that are there at the start have negative numbers.
class TokenQueue {
 public:
  /// Thrown by take() when no token is left and none will come.
  struct Closed {};

  explicit TokenQueue(int tokens) : next_to_take_(-tokens) {}

  /// Both return the token's number.
  int64_t put() {
    const int64_t token = next_to_put_++;
    tokens_.advance();
    return token;
  }
  int64_t take(Abort& abort) {
    tokens_.wait_for(next_to_take_ + 1, abort);
    if (next_to_take_ >= end_.load(std::memory_order_relaxed)) throw Closed{};
    return next_to_take_++;
  }

  /// Called in place of a further put().
  void close() {
    end_.store(next_to_put_, std::memory_order_relaxed);
    tokens_.advance();
  }

 private:
  Counter tokens_;
  int64_t next_to_put_ = 0;
  int64_t next_to_take_;
  std::atomic<int64_t> end_ = std::numeric_limits<int64_t>::max();
};

}  // namespace scalescope::engine
