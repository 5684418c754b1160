#include "probes/host/host_probe.h"

#include <gtest/gtest.h>

#include <thread>
#include <utility>
#include <vector>

namespace scalescope {
namespace {

TEST(HostProbe, NestsRangesOnTheMonotonicClockAndLeavesOutAnOpenOne) {
  HostProbe probe;
  TrackLog& log = probe.add_track({}, 8);
  const int64_t before_ns = monotonic_ns();
  log.begin(SliceKind::step, probe.intern("outer"));
  log.add(SliceKind::call, probe.intern("inner"), monotonic_ns(), 7);
  log.end();
  log.end();
  log.begin(SliceKind::range, probe.intern("never ended"));
  const Trace trace = std::move(probe).finish().finish();

  ASSERT_EQ(trace.slice_count(), 2U);
  EXPECT_EQ(trace.name(0), "outer");
  EXPECT_EQ(trace.parent(1), 0U);
  EXPECT_EQ(trace.correlation(1), 7U);
  EXPECT_GE(trace.start_ns(0), before_ns);
  EXPECT_LE(trace.end_ns(0), monotonic_ns());
}

TEST(HostProbe, ThreadsKeepAllTheirRecordsPastTheCapacity) {
  constexpr int threads = 3;
  constexpr int64_t slices = 1000;
  HostProbe probe;
  const NameId name = probe.intern("work");
  std::vector<std::jthread> writers;
  for (int id = 0; id < threads; ++id) {
    TrackLog& log = probe.add_track({.id = id}, 10);
    writers.emplace_back([&log, name] {
      for (int64_t i = 0; i < slices; ++i) {
        log.add(SliceKind::op, name, monotonic_ns(), 0);
        if (i % 2 == 1) log.describe({.bytes = i});
      }
    });
  }
  writers.clear();
  const Trace trace = std::move(probe).finish().finish();

  ASSERT_EQ(trace.slice_count(), threads * slices);
  for (TrackId track = 0; track < threads; ++track) {
    int64_t bytes = 0;
    for (const SliceId slice : trace.slices_of(track)) bytes += trace.detail(slice).bytes;
    EXPECT_EQ(bytes, 500 * 500 - 500);  // The odd numbers below 1000, and -1 for each slice with no detail.
  }
}

}  // namespace
}  // namespace scalescope
