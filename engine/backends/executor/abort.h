#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <string_view>

namespace scalescope::engine {

/// Unwinds a thread whose session is being abandoned. The cause is kept by Abort.
struct Aborted {};

/// Tells all threads of a session to give up. Looking at it orders nothing between them.
class Abort {
 public:
  /// `stop` may be null.
  explicit Abort(const std::atomic<bool>* stop) : stop_(stop) {}

  /// Throws Aborted after a failure or a request to stop.
  void check() {
    if (stop_ != nullptr && stop_->load(std::memory_order_relaxed)) request();
    if (requested()) throw Aborted{};
  }

  void request() { requested_.store(true, std::memory_order_relaxed); }
  bool requested() const { return requested_.load(std::memory_order_relaxed); }

  /// Call it in a catch block. Of several failures the first is kept: the others usually follow from it.
  void fail(int rank, std::string_view command);

  /// Throws the failure as a RunError, or Interrupted if there was none.
  [[noreturn]] void throw_cause();

 private:
  const std::atomic<bool>* stop_;
  std::atomic<bool> requested_ = false;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

}  // namespace scalescope::engine
