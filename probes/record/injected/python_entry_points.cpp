// What python/scalescope_marks/recorder.py calls.

#include <cstdint>
#include <string>

#include "probes/record/injected/guard.h"

namespace scalescope::record {

/// A stretch of the calling thread, on CLOCK_MONOTONIC.
SCALESCOPE_ENTRY_POINT void scalescope_range(const char* name, int64_t start_ns, int64_t end_ns) {
  with_recorder([&](Recorder& recorder) {
    recorder.add(nvtx::HostSlice{.name = name, .start_ns = start_ns, .end_ns = end_ns});
  });
}

SCALESCOPE_ENTRY_POINT void scalescope_step(bool warm_up, int64_t start_ns, int64_t end_ns) {
  with_recorder([&](Recorder& recorder) {
    recorder.add(nvtx::HostSlice{.kind = warm_up ? SliceKind::warmup_step : SliceKind::step,
                                 .name = "step",
                                 .start_ns = start_ns,
                                 .end_ns = end_ns});
  });
}

SCALESCOPE_ENTRY_POINT void scalescope_batch(uint64_t loader, int64_t samples, int64_t asked_ns) {
  with_recorder([&](Recorder& recorder) { recorder.add(DrawnBatch{loader, samples, asked_ns}); });
}

SCALESCOPE_ENTRY_POINT void scalescope_describe(const char* framework, int32_t rank, int32_t world_size,
                                                int64_t batch) {
  with_recorder([&](Recorder& recorder) { recorder.describe({framework, rank, world_size, batch}); });
}

/// Python often ends without running C's exit handlers.
SCALESCOPE_ENTRY_POINT void scalescope_finish() {
  Recorder::finish();
}

/// Ends the recording and lets CUPTI go, so that the program's own profiler gets it.
SCALESCOPE_ENTRY_POINT void scalescope_yield_to(const char* profiler) {
  with_recorder([&](Recorder& recorder) {
    if (!recorder.is_over()) {
      warn(std::string(profiler) +
           " is starting, and CUPTI serves one tool at a time, so the recording ends here");
    }
    Recorder::finish();
  });
}

}  // namespace scalescope::record
