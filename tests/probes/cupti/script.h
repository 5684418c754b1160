#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

#include "probes/host/host_probe.h"
#include "tests/cuda_standin/activity.h"

namespace scalescope::standin {

/// Announces a call that has just been made on this thread, and returns its correlation.
inline uint32_t pretend_call(const char* name, bool failed = false) {
  const int64_t start_ns = monotonic_ns();
  const uint32_t correlation = next_correlation();
  announce(ApiCall{name, correlation, static_cast<uint32_t>(syscall(SYS_gettid)), start_ns, monotonic_ns(),
                   failed});
  return correlation;
}

/// Announces that the work of that call has just run.
inline void pretend_work(uint32_t correlation, Work work) {
  work.correlation = correlation;
  work.start_ns = monotonic_ns();
  work.end_ns = monotonic_ns();
  announce(work);
}

inline void pretend_kernel(const char* name, int device, uint32_t stream) {
  pretend_work(pretend_call("cudaLaunchKernel"), {.name = name, .device = device, .stream = stream});
}

}  // namespace scalescope::standin
