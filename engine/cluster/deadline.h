#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace scalescope::engine {

/// Guards a call that waits for all ranks while no pulses are traded: MPI's start and its end.
class Deadline {
 public:
  /// Unless it is destroyed first, calls `expire` on a thread of its own after `seconds`, or soon after
  /// `stop` is set. Time in which this process is suspended does not count.
  Deadline(double seconds, const std::atomic<bool>& stop, std::function<void()> expire);
  ~Deadline();
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool met_ = false;
  std::thread thread_;
};

}  // namespace scalescope::engine
