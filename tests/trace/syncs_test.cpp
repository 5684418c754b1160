#include <fmt/format.h>
#include <gmock/gmock.h>

#include <array>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "tests/trace/sketch.h"

namespace scalescope::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// A host that runs far ahead: a call every 10 ns, and each kernel 1,000 ns after its launch.
class Syncs : public testing::Test {
 protected:
  uint32_t call(const std::string& name, int64_t duration_ns = 1) {
    now_ns += 10;
    return sketch.call(name, now_ns, now_ns + duration_ns);
  }
  void launch(const std::string& name, TrackId stream) {
    const uint32_t correlation = call("launch");
    sketch.work(name, stream, now_ns + 1000, now_ns + 1005, correlation);
  }
  void record(TrackId stream, uint64_t event) {
    sketch.sync(SyncKind::record_event, call("record"), stream, event);
  }
  void wait(TrackId stream, uint64_t event) {
    sketch.sync(SyncKind::stream_wait, call("wait"), stream, event);
  }
  void block(SyncKind kind, TrackId stream, uint64_t event = 0) {
    sketch.sync(kind, call("block", 2000), stream, event);
    now_ns += 2000;
  }

  Sketch sketch;
  int64_t now_ns = 0;
  const TrackId a = sketch.stream(0, 1);
  const TrackId b = sketch.stream(0, 2);
  const TrackId other_device = sketch.stream(1, 1);
};

TEST_F(Syncs, AWaitJoinsTheLastWorkBeforeTheRecordToTheFirstAfterTheWait) {
  launch("a1", a);
  launch("a2", a);
  record(a, 1);
  launch("a3", a);
  launch("b1", b);
  wait(b, 1);
  launch("b2", b);
  launch("b3", b);
  EXPECT_THAT(edges_of(sketch.finish()), ElementsAre("wait a2>b2"));
}

TEST_F(Syncs, AStreamThatOnlyWaitedPassesItsWaitsAlong) {
  launch("a1", a);
  record(a, 1);
  wait(b, 1);
  record(b, 2);
  wait(other_device, 2);
  launch("c1", other_device);
  block(SyncKind::stream_sync, b);
  EXPECT_THAT(edges_of(sketch.finish()), ElementsAre("sync a1>block", "wait a1>c1"));
}

TEST_F(Syncs, AReusedEventMeansItsLatestRecord) {
  launch("a1", a);
  record(a, 1);
  launch("a2", a);
  record(a, 1);
  block(SyncKind::event_sync, no_id, 1);
  launch("a3", a);
  record(a, 1);
  EXPECT_THAT(edges_of(sketch.finish()), ElementsAre("sync a2>block"));
}

TEST_F(Syncs, ADeviceSyncWaitsForTheStreamsOfOneDevice) {
  launch("a1", a);
  launch("b1", b);
  launch("c1", other_device);
  block(SyncKind::device_sync, a);
  EXPECT_THAT(edges_of(sketch.finish()), ElementsAre("sync a1>block", "sync b1>block"));
}

TEST_F(Syncs, ARecordWhoseCallWasMutedIsPlacedByItsCorrelation) {
  launch("a1", a);
  sketch.sync(SyncKind::record_event, call("neighbour") + 1, a, 1);
  launch("a2", a);
  wait(b, 1);
  launch("b1", b);
  EXPECT_THAT(edges_of(sketch.finish()), ElementsAre("wait a1>b1"));
}

TEST_F(Syncs, AnAwaitPairsWithASignalMadeWhileItBlocked) {
  sketch.sync(SyncKind::await, sketch.call("await", 0, 50, /*thread=*/1), no_id, 1);
  sketch.sync(SyncKind::signal, sketch.call("signal", 45, 55), no_id, 1);
  sketch.sync(SyncKind::signal, sketch.call("later", 60, 61), no_id, 1);
  EXPECT_THAT(edges_of(sketch.finish()), ElementsAre("signal signal>await"));
}

TEST_F(Syncs, WaitsThatCannotBeResolvedAreCounted) {
  wait(b, 9);
  launch("a1", a);
  record(a, 1);
  wait(b, 1);
  sketch.work("too early", b, 500, 600, call("launch"));
  const Trace trace = sketch.finish();
  EXPECT_THAT(trace.edges(), IsEmpty());
  EXPECT_THAT(defects_of(trace), ElementsAre("wait_without_record 1", "contradicted_wait 1"));
}

TEST_F(Syncs, ASmallErrorOfTheGpusClockContradictsNoBlockingCall) {
  for (const int64_t late_ns : {9'000, 900'000}) {
    Sketch each;
    const TrackId stream = each.stream(0, 7);
    each.work("tiny", stream, 30 + late_ns, 40 + late_ns, each.call("launch", 0, 10));
    each.sync(SyncKind::stream_sync, each.call("synchronize", 20, 30), stream);
    const Trace trace = each.finish();
    EXPECT_THAT(trace.edges(), IsEmpty());
    EXPECT_EQ(count_of(trace, Defect::contradicted_wait), late_ns > 100'000 ? 1 : 0);
  }
}

using Work = std::set<std::string>;

/// All the work that each kernel follows, by edges and stream order. Here edges point forward in time.
std::map<std::string, Work> ancestors_in(const Trace& trace, const std::vector<std::string>& in_order) {
  std::map<std::string, Work> ancestors;
  for (const std::string& name : in_order) {
    const SliceId slice = slice_named(trace, name);
    Work& all = ancestors[name];
    const auto follow = [&](SliceId earlier) {
      const Work& inherited = ancestors.at(std::string(trace.name(earlier)));
      all.insert(inherited.begin(), inherited.end());
      all.emplace(trace.name(earlier));
    };
    if (trace.track_id(slice - 1) == trace.track_id(slice)) follow(slice - 1);
    for (const Edge& edge : trace.edges_into(slice)) follow(edge.from);
  }
  return ancestors;
}

TEST_F(Syncs, EdgesImplyExactlyTheOrderThatCudaPromises) {
  std::mt19937 random(2);
  const std::array streams{a, b, other_device, sketch.stream(1, 2)};
  std::map<TrackId, Work> behind_stream;
  std::map<uint64_t, Work> behind_event;
  std::map<std::string, Work> expected;
  std::vector<std::string> kernels;
  for (int command = 0; command < 1000; ++command) {
    const TrackId stream = streams[random() % streams.size()];
    const uint64_t event = random() % 3;
    const auto choice = random() % 5;
    if (choice == 0) {
      launch(kernels.emplace_back(fmt::format("k{}", command)), stream);
      expected[kernels.back()] = behind_stream[stream];
      behind_stream[stream].insert(kernels.back());
    } else if (choice <= 2) {
      record(stream, event);
      behind_event[event] = behind_stream[stream];
    } else {
      wait(stream, event);
      behind_stream[stream].insert(behind_event[event].begin(), behind_event[event].end());
    }
  }
  EXPECT_EQ(ancestors_in(sketch.finish(), kernels), expected);
}

}  // namespace
}  // namespace scalescope::test
