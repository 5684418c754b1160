// Waits for all streams must not cost the waits times the streams.

#include <gmock/gmock.h>

#include "tests/reports/replayed.h"

namespace scalescope::test {
namespace {

enum class Waiting : uint8_t { inferred_sync, recorded_sync, stream_wait };

/// Each of 2,000 kernels runs on the next stream in turn, and something waits for all streams before it.
Timeline round_robin(Waiting waiting, int64_t streams) {
  Timeline t;
  uint32_t calls = 0;
  t.steps(2, 100'000, [&](int) {
    for (int64_t at = 0; at < 100'000; at += 100) {
      t.device(0, at / 100 % streams).kernel({at, at + 5, at + 60});
      t.call(waiting == Waiting::stream_wait ? "cudaStreamWaitEvent" : "cudaDeviceSynchronize", at + 2,
             at + 62);
      calls += 2;
      if (waiting == Waiting::recorded_sync)
        t.builder.add_sync({.kind = SyncKind::device_sync, .correlation = calls});
    }
  });
  return t;
}

size_t links_of(Timeline timeline) {
  const Trace trace = timeline.finish();
  const reports::Ledger ledger(trace);
  const reports::ReplayGraph graph(ledger);
  size_t links = 0;
  for (const reports::GraphPart& part : graph.parts()) links += part.links.size();
  return links;
}

TEST(ManyStreams, TheGraphIsNoLargerForThem) {
  for (const Waiting waiting : {Waiting::inferred_sync, Waiting::recorded_sync, Waiting::stream_wait})
    EXPECT_LT(links_of(round_robin(waiting, 320)), 2 * links_of(round_robin(waiting, 8)))
        << static_cast<int>(waiting);
}

TEST(ManyStreams, TheAnswersAreThoseOfOneStream) {
  for (const Waiting waiting : {Waiting::inferred_sync, Waiting::recorded_sync}) {
    Timeline one = round_robin(waiting, 1);
    Timeline many = round_robin(waiting, 320);
    const Replayed expected(one);
    const Replayed job(many);
    for (const char* question : {"kernels=2x", "kernels=0.5x", "host=2x"})
      EXPECT_NEAR(job.step(question), expected.step(question), 1) << question;
  }
}

TEST(ManyStreams, ASyncStillWaitsForEachStreamThatWorkedSinceTheLast) {
  for (const Waiting waiting : {Waiting::inferred_sync, Waiting::recorded_sync}) {
    // The first stream's kernel is the first to be launched and to end, but the last without the others.
    Timeline t;
    uint32_t calls = 0;
    t.steps(2, 3000, [&](int) {
      t.device(0, 0).kernel({0, 1, 1000}, "first");
      for (int64_t stream = 1; stream < 40; ++stream)
        t.device(0, stream).kernel({stream, stream + 1, 2000}, "other");
      t.call("cudaDeviceSynchronize", 40, 2000);
      calls += 41;
      if (waiting == Waiting::recorded_sync)
        t.builder.add_sync({.kind = SyncKind::device_sync, .correlation = calls});
      t.op("python", 2000, 3000);
    });
    EXPECT_NEAR(Replayed(t).step("skip=other"), 2000, 5);
  }
}

}  // namespace
}  // namespace scalescope::test
