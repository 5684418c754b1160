#include "cli/stop_signal.h"

#include <csignal>

namespace scalescope::cli {
namespace {

std::atomic<bool> stop_asked{false};
std::atomic<int> caught_signal{0};

void note_signal(int number) {
  caught_signal = number;
  stop_asked = true;
}

}  // namespace

const std::atomic<bool>& catch_stop_signals() {
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
  return stop_asked;
}

int stop_exit_status() {
  return 128 + (caught_signal != 0 ? caught_signal.load() : SIGTERM);  // Or another rank caught it.
}

}  // namespace scalescope::cli
