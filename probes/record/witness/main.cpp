// Stands beside a recorded program with every signal blocked, and tells `record` which ones came. It is a
// program of its own, so that `pkill scalescope` and `pidof scalescope` pass it by as they do the recorded
// one.

#include <unistd.h>

#include <csignal>
#include <ctime>

#include "probes/record/witness/protocol.h"

int main() {
  using namespace scalescope::record::witness;
  sigset_t all;
  sigfillset(&all);
  const timespec no_wait{};
  for (auto request = Request::tell; read(STDIN_FILENO, &request, sizeof request) > 0;) {
    SignalSet seen = 0;
    for (int signal = 0; (signal = sigtimedwait(&all, nullptr, &no_wait)) > 0;) seen |= bit_of(signal);
    if (request == Request::leave_group) setpgid(0, 0);
    if (write(STDIN_FILENO, &seen, sizeof seen) < 0) break;
  }
}
