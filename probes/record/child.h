#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

namespace scalescope::record {

/// How a program ended.
struct Ending {
  int status = 0;
  int signal = 0;  // Not 0 if a signal killed it.
};

/// A program that shares our terminal and streams, and gets the signals that are sent to us.
///
/// Those signals stay blocked while this object lives, so start other threads only after it.
class Child {
 public:
  /// Throws InputError if the command cannot be started.
  Child(std::vector<std::string> command, std::vector<std::string> environment);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// Empty if it is still running after a signal or after this long.
  std::optional<Ending> wait_for(std::chrono::milliseconds timeout);

 private:
  sigset_t watched_{};
  sigset_t former_mask_{};
  pid_t process_ = 0;
};

/// Ends this process by that signal, with no core dump, so that its parent sees what ours saw.
void die_of(int signal);

}  // namespace scalescope::record
