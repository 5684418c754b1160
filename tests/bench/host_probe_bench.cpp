#include <benchmark/benchmark.h>

#include "probes/host/host_probe.h"

namespace scalescope {
namespace {

constexpr int64_t ranges_per_run = 1'000'000;

/// The log starts out untouched, as in a run, so the time includes its page faults.
void record_range(benchmark::State& state) {
  HostProbe probe;
  const NameId name = probe.intern("range");
  TrackLog& log = probe.add_track({}, ranges_per_run);
  for ([[maybe_unused]] const auto iteration : state) {
    log.begin(SliceKind::range, name);
    log.end();
  }
}
BENCHMARK(record_range)->Iterations(ranges_per_run)->Repetitions(9)->DisplayAggregatesOnly();

/// A range reads the clock twice, so this is its floor.
void read_clock(benchmark::State& state) {
  for ([[maybe_unused]] const auto iteration : state) benchmark::DoNotOptimize(monotonic_ns());
}
BENCHMARK(read_clock);

}  // namespace
}  // namespace scalescope
