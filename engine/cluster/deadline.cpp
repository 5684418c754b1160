#include "engine/cluster/deadline.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "engine/backends/executor/start_thread.h"

namespace scalescope::engine {

Deadline::Deadline(double seconds, const std::atomic<bool>& stop, std::function<void()> expire)
    : thread_(start_thread([this, seconds, &stop, expire = std::move(expire)] {
        constexpr std::chrono::duration<double> tick(0.1);
        constexpr double seconds_after_stop = 5;
        std::unique_lock lock(mutex_);
        double left = seconds;
        while (!changed_.wait_for(lock, tick, [this] { return met_; })) {
          left = std::min(left - tick.count(), stop ? seconds_after_stop : seconds);
          if (left <= 0) return expire();
        }
      })) {}

Deadline::~Deadline() {
  {
    const std::scoped_lock lock(mutex_);
    met_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

}  // namespace scalescope::engine
