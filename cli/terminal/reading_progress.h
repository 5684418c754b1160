#pragma once

#include <thread>

#include "support/resources/watch.h"

namespace scalescope::cli {

/// While it lives, a line of standard error tells how far this thread has come with a trace. The line shows
/// only on a terminal, and only once the work has taken a second.
class ReadingProgress {
 public:
  ReadingProgress();

 private:
  Watch watch_;
  WatchScope scope_{&watch_};
  std::jthread ticker_;
};

template <class Work>
auto with_reading_progress(const Work& work) {
  const ReadingProgress progress;
  return work();
}

}  // namespace scalescope::cli
