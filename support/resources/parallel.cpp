#include "support/resources/parallel.h"

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "support/resources/settings.h"
#include "support/resources/watch.h"

namespace scalescope {
namespace {

/// The threads that all loops have added, less those that only wait for them.
std::atomic<int64_t> added_threads = 0;

class ParallelLoop {
 public:
  ParallelLoop(size_t count, const std::function<void(size_t)>& work) : count_(count), work_(work) {}

  void run() {
    const auto spare_cores = static_cast<int64_t>(thread_count()) - 1;
    // Cores come free as other loops end, so each turn looks again.
    for (size_t index = next_++; index < count_; index = next_++) {
      while (next_ < count_ && helpers_.size() + 1 < count_ && add_helper(spare_cores)) continue;
      perform(index);
    }
    if (!helpers_.empty()) {
      --added_threads;
      helpers_.clear();
      ++added_threads;
    }
    if (error_) std::rethrow_exception(error_);
  }

 private:
  bool add_helper(int64_t spare_cores) {
    try {
      if (++added_threads <= spare_cores) {
        helpers_.emplace_back([this, watch = current_watch()] {
          const WatchScope scope(watch);
          for (size_t index = next_++; index < count_; index = next_++) perform(index);
          --added_threads;
        });
        return true;
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads do the same work.
    }
    --added_threads;
    return false;
  }

  void perform(size_t index) {
    try {
      stop_if_cancelled();
      work_(index);
    } catch (...) {
      next_ = count_;
      const std::scoped_lock lock(mutex_);
      if (error_ && failed_ < index) return;
      error_ = std::current_exception();
      failed_ = index;
    }
  }

  size_t count_;
  const std::function<void(size_t)>& work_;
  std::atomic<size_t> next_ = 0;
  std::mutex mutex_;
  std::exception_ptr error_;
  size_t failed_ = 0;
  std::vector<std::jthread> helpers_;
};

}  // namespace

void for_each_in_parallel(size_t count, const std::function<void(size_t)>& work) {
  ParallelLoop(count, work).run();
}

}  // namespace scalescope
