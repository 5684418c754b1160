#include "trace/builder/builder.h"

#include <random>
#include <string>
#include <utility>

#include "tests/common/files.h"
#include "tests/trace/sketch.h"

namespace scalescope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Builder, AnEmptyTraceHasNothing) {
  EXPECT_EQ(TraceBuilder().finish().slice_count(), 0);
}

TEST(Builder, SortsTracksAndAddsWhatTheyMention) {
  TraceBuilder builder;
  builder.add_track({.kind = TrackKind::stream, .rank = 1, .device = 3, .id = 7, .name = "d"});
  builder.add_track({.kind = TrackKind::stream, .rank = 1, .device = 2, .id = 9, .name = "c"});
  const TrackId first = builder.add_track({.rank = 1, .id = 50, .name = "b"});
  builder.add_track({.rank = 0, .id = 60, .name = "a"});
  EXPECT_EQ(builder.add_track({.rank = 1, .id = 50}), first);
  builder.add_device({.rank = 1, .index = 2, .name = "described"});
  const Trace trace = std::move(builder).finish();

  std::string names;
  for (const Track& track : trace.tracks()) names += track.name;
  EXPECT_EQ(names, "abcd");
  EXPECT_EQ(trace.ranks().size(), 2);
  ASSERT_EQ(trace.devices().size(), 2);
  EXPECT_EQ(trace.devices()[0].name, "described");
  EXPECT_EQ(trace.devices()[1].index, 3);
}

TEST(Builder, SlicesThatCoincideNestFromStepToCall) {
  Sketch sketch;
  sketch.host("call", 0, 10, SliceKind::call);
  sketch.host("op", 0, 10, SliceKind::op);
  sketch.host("step", 0, 10, SliceKind::step);
  sketch.host("after", 10, 20, SliceKind::op);
  sketch.host("instant", 30, 30, SliceKind::op);
  sketch.host("twin", 30, 30, SliceKind::op);
  EXPECT_THAT(nesting_of(sketch.finish()),
              ElementsAre("step", "step/op", "step/op/call", "after", "instant", "twin"));
}

TEST(Builder, AnOverlappedRangeIsNoParentAndIsCounted) {
  Sketch sketch;
  sketch.host("outer", 0, 100);
  sketch.host("early", 10, 30);
  sketch.host("late", 20, 40);
  const Trace trace = sketch.finish();
  EXPECT_THAT(nesting_of(trace), ElementsAre("outer", "outer/early", "outer/late"));
  EXPECT_THAT(defects_of(trace), ElementsAre("overlapping_ranges 1"));
}

TEST(Builder, ARangeMayStraddleTheFramesThatOpenAndCloseIt) {
  Sketch sketch;
  sketch.host("enter", 0, 10, SliceKind::frame);
  sketch.host("range", 5, 55);
  sketch.host("op", 20, 30, SliceKind::op);
  sketch.host("exit", 50, 60, SliceKind::frame);
  const Trace trace = sketch.finish();
  EXPECT_THAT(nesting_of(trace), ElementsAre("enter", "range", "range/op", "exit"));
  EXPECT_THAT(defects_of(trace), IsEmpty());
}

TEST(Builder, ParentsMatchABruteForceSearchInAnyOrderOfArrival) {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    Sketch sketch;
    for (int count = 0; count < 60; ++count) {
      const auto start_ns = static_cast<int64_t>(random() % 100);
      sketch.host("range", start_ns, start_ns + 1 + static_cast<int64_t>(random() % 30));
    }
    const Trace trace = sketch.finish();
    for (SliceId slice = 1; slice < trace.slice_count(); ++slice) {
      ASSERT_LE(trace.start_ns(slice - 1), trace.start_ns(slice));
      SliceId innermost = no_id;
      for (SliceId other = 0; other < slice; ++other) {
        if (trace.end_ns(other) >= trace.end_ns(slice)) innermost = other;
      }
      ASSERT_EQ(trace.parent(slice), innermost);
    }
  }
}

TEST(Builder, DropsAndCountsImpossibleSlices) {
  Sketch sketch;
  const SliceId kept = sketch.host("kept", 0, 1);
  const SliceId backwards = sketch.host("backwards", 5, 4);
  EXPECT_EQ(backwards, no_id);
  sketch.host("kernel on a thread", 0, 1, SliceKind::kernel);
  sketch.host("endless", 0, max_time_ns + 1);
  sketch.builder.add_edge({kept, backwards, EdgeKind::signal});
  const Trace trace = sketch.finish();
  EXPECT_THAT(nesting_of(trace), ElementsAre("kept"));
  EXPECT_THAT(trace.edges(), IsEmpty());
  EXPECT_THAT(defects_of(trace), ElementsAre("negative_duration 1", "malformed_event 2"));
}

TEST(Builder, AGraphLaunchStartsManyKernelsAndOrphansAreKept) {
  Sketch sketch;
  const TrackId stream = sketch.stream(0, 7);
  const uint32_t graph = sketch.call("graph", 0, 1);
  sketch.work("second", stream, 20, 30, graph);
  sketch.work("first", stream, 10, 20, graph);
  sketch.work("orphan", stream, 40, 50, 999);
  const Trace trace = sketch.finish();
  EXPECT_EQ(trace.launch(slice_named(trace, "first")), slice_named(trace, "graph"));
  EXPECT_EQ(trace.launch(slice_named(trace, "second")), slice_named(trace, "graph"));
  EXPECT_EQ(trace.launch(slice_named(trace, "orphan")), no_id);
  EXPECT_THAT(defects_of(trace), ElementsAre("kernel_without_launch 1"));
}

Sketch one_rank(int32_t rank, const std::string& prefix) {
  Sketch sketch;
  const TrackId stream = sketch.stream(0, 7);
  const SliceDetail detail{.bytes = 8, .group = sketch.builder.intern(prefix + "group")};
  const SliceId work =
      sketch.work(prefix + "work", stream, 10, 20, sketch.call(prefix + "launch", 0, 1), detail);
  sketch.sync(SyncKind::stream_sync, sketch.call(prefix + "sync", 2, 21), stream);
  sketch.builder.add_edge({work, sketch.host(prefix + "read", 22, 23, SliceKind::call), EdgeKind::sync});
  sketch.builder.add_counter({.name = sketch.builder.intern(prefix + "power"), .time_ns = 5});
  sketch.builder.note(Defect::dropped_records, 2);
  sketch.builder.assign_to({.rank = rank, .clock_offset_ns = int64_t{100} * rank});
  sketch.builder.shift_times(1000, {});
  return sketch;
}

TEST(Builder, MergedRanksKeepTheirOwnCorrelationsNamesAndClocks) {
  Sketch run = one_rank(1, "b.");
  run.builder.merge(one_rank(0, "a.").builder);
  const Trace trace = run.finish();

  EXPECT_THAT(edges_of(trace), ElementsAre("sync a.work>a.sync", "sync a.work>a.read", "sync b.work>b.sync",
                                           "sync b.work>b.read"));
  for (const auto& [prefix, start_ns] : {std::pair<std::string, int>{"a.", 1010}, {"b.", 1110}}) {
    const SliceId work = slice_named(trace, prefix + "work");
    EXPECT_EQ(trace.start_ns(work), start_ns);
    EXPECT_EQ(trace.name(trace.launch(work)), prefix + "launch");
    EXPECT_EQ(trace.names()[trace.detail(work).group], prefix + "group");
  }
  ASSERT_EQ(trace.counters().size(), 2);
  EXPECT_EQ(trace.names()[trace.counters()[0].name], "a.power");
  EXPECT_EQ(trace.counters()[1].time_ns, 1105);
  EXPECT_THAT(defects_of(trace), ElementsAre("dropped_records 4"));
}

TEST(Builder, RefusesAClockThatWouldOverflow) {
  Sketch sketch;
  sketch.host("range", 0, 10);
  sketch.builder.add_rank({.clock_offset_ns = max_time_ns, .origin = "far.json"});
  EXPECT_THAT(input_error_of([&] { sketch.finish(); }), HasSubstr("'far.json'"));
}

}  // namespace
}  // namespace scalescope::test
