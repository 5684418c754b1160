#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "support/error.h"
#include "support/resources/watch.h"

namespace scalescope::viewer {

/// How far background work has come. Shared between the work and the window.
class Progress {
 public:
  struct Status {
    std::string text;
    float done = 0;  // From 0 to 1, now and when the stage ends.
    float until = 0;
  };

  /// Throws Interrupted once the work is cancelled.
  void begin(std::string text, float until) {
    const std::scoped_lock lock(mutex_);
    if (watch_.cancelled) throw Interrupted();
    watch_.bytes_read = watch_.bytes_to_read = 0;
    stage_ = {std::move(text), stage_.until, until};
  }
  Status stage() const {
    const std::scoped_lock lock(mutex_);
    Status now = stage_;
    if (const int64_t all = watch_.bytes_to_read; all > 0) {
      constexpr float reading_share = 0.6F;  // Linking and explaining come after the last byte.
      const float read =
          static_cast<float>(std::min<int64_t>(watch_.bytes_read, all)) / static_cast<float>(all);
      now.done += reading_share * read * (now.until - now.done);
    }
    return now;
  }
  void cancel() { watch_.cancelled = true; }
  Watch& watch() { return watch_; }

 private:
  mutable std::mutex mutex_;
  Status stage_;
  Watch watch_;
};

/// Work on a thread of its own, which the window polls. Cancelling or destroying it never waits: the work
/// runs on to its next read or parallel task, so it must own whatever it uses.
template <class Value>
class BackgroundTask {
 public:
  explicit BackgroundTask(std::function<Value(Progress&)> work) {
    std::packaged_task<Value()> task([work = std::move(work), progress = progress_] {
      const WatchScope scope(&progress->watch());
      return work(*progress);
    });
    future_ = task.get_future();
    std::thread(std::move(task)).detach();
  }
  ~BackgroundTask() { progress_->cancel(); }
  BackgroundTask(const BackgroundTask&) = delete;
  BackgroundTask& operator=(const BackgroundTask&) = delete;

  /// Takes the outcome if it comes within `patience`.
  void poll(std::chrono::milliseconds patience) {
    if (!running() || future_.wait_for(patience) != std::future_status::ready) return;
    try {
      value_ = future_.get();
    } catch (const std::bad_alloc&) {
      error_ = "out of memory";
    } catch (const std::exception& error) {
      error_ = error.what();
    }
  }
  void cancel() {
    if (!running()) return;
    progress_->cancel();
    future_ = {};
    error_ = "loading was cancelled";
  }

  bool running() const { return future_.valid(); }
  Progress::Status stage() const { return progress_->stage(); }
  /// Once it has stopped running, there is a value or an error.
  const std::optional<Value>& value() const { return value_; }
  const std::string& error() const { return error_; }

 private:
  std::shared_ptr<Progress> progress_ = std::make_shared<Progress>();
  std::future<Value> future_;
  std::optional<Value> value_;
  std::string error_;
};

}  // namespace scalescope::viewer
