#include "engine/backends/executor/counter.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <climits>
#include <ctime>

namespace scalescope::engine {
namespace {

static_assert(std::endian::native == std::endian::little, "a futex watches the first 32 bits of the word");

constexpr int64_t sleeper_bit = 1;

/// A signal handler sets the stop flag and wakes nobody, so sleepers look at it now and then.
constexpr timespec abort_poll_interval{.tv_nsec = 25'000'000};

}  // namespace

void Counter::advance() {
  if ((word_.fetch_add(2, std::memory_order_release) & sleeper_bit) == 0) return;
  word_.fetch_and(~sleeper_bit, std::memory_order_relaxed);
  syscall(SYS_futex, &word_, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void Counter::wait_for(int64_t target, Abort& abort) {
  while (word_.load(std::memory_order_acquire) / 2 < target) {
    abort.check();
    const int64_t seen = word_.fetch_or(sleeper_bit, std::memory_order_relaxed) | sleeper_bit;
    if (seen / 2 < target) {
      syscall(SYS_futex, &word_, FUTEX_WAIT_PRIVATE, static_cast<uint32_t>(seen), &abort_poll_interval);
    }
  }
}

}  // namespace scalescope::engine
