// A process for each GPU. Threads stand for the processes: each has a back end of its own, and they share
// only a folder.

#include <algorithm>
#include <array>
#include <barrier>
#include <future>
#include <string>

#include "engine/backends/cuda/collectives/rendezvous.h"
#include "support/error.h"
#include "support/files.h"
#include "support/host.h"
#include "tests/common/files.h"
#include "tests/engine/backends/cuda/machine.h"

namespace scalescope::engine::test {
namespace {

class Processes : public testing::Test {
 protected:
  std::unique_ptr<Backend> backend_of(int rank, int world_size = 2) const {
    return cuda::make_backend({cuda::Membership{rank, world_size, rank, folder.path()}});
  }
  std::future<Trained> start(int rank, const scenarios::Settings& settings,
                             const SessionOptions& options = {}) const {
    return std::async(std::launch::async,
                      [=, this] { return train(settings, 2, *backend_of(rank), options); });
  }
  static auto reports(const std::string& text) {
    return testing::ThrowsMessage<RunError>(testing::HasSubstr(text));
  }

  scalescope::test::TempFolder folder;
};

TEST_F(Processes, TrainAsOneAndEachTracesItsOwnRank) {
  scenarios::Settings settings;
  settings.set("model", std::string("text-cnn"));
  settings.set("embedding", std::string("sharded"));
  settings = shrunk(settings);
  for (const bool graph : {false, true}) {
    // There is only one CUPTI between them.
    std::array ranks{start(0, settings, {.probe = false, .graph = graph}),
                     start(1, settings, {.graph = graph})};
    for (int rank = 0; rank < 2; ++rank) {
      const Trained trained = ranks[rank].get();
      expect_as_on_cpu(trained, settings, 2);
      EXPECT_EQ(trained.trace.info().world_size, 2);
      ASSERT_EQ(trained.trace.devices().size(), 1U);
      for (const Track& track : trained.trace.tracks()) EXPECT_EQ(track.rank, rank);
    }
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  }
}

/// The first two of four ranks under MPI, of which the cuda back end needs only a gather.
class ThreadPeers final : public Peers {
 public:
  struct Meeting {
    std::barrier<> barrier{2};
    std::array<const float*, 2> inputs{};
  };

  ThreadPeers(int rank, Meeting& meeting) : rank_(rank), meeting_(meeting) {}
  int rank() const override { return rank_; }
  int ranks() const override { return 4; }
  void join(CollectiveKind kind, const float* input, int64_t count, float* output) override {
    EXPECT_EQ(kind, CollectiveKind::all_gather);
    meeting_.inputs.at(rank_) = input;
    meeting_.barrier.arrive_and_wait();
    std::copy_n(meeting_.inputs.at(1 - rank_), count, output + (1 - rank_) * count);
    meeting_.barrier.arrive_and_wait();
  }
  void broadcast(std::span<std::byte> /*bytes*/, int /*from*/) override { ADD_FAILURE(); }

 private:
  int rank_;
  Meeting& meeting_;
};

TEST_F(Processes, UnderMpiASubsetMeetsWithNoFolderAndTheLocalRankPicksTheGpu) {
  const scenarios::Settings settings = shrunk({});
  ThreadPeers::Meeting meeting;
  const auto take_part = [&](int rank, int local_rank) {
    ThreadPeers peers(rank, meeting);
    const auto backend = cuda::make_backend({cuda::Membership{rank, 4, local_rank, {}, &peers}});
    return train(settings, 2, *backend, {.probe = false});
  };
  auto other = std::async(std::launch::async, take_part, 1, 0);
  const Trained first = take_part(0, 1);
  const Trained second = other.get();
  expect_as_on_cpu(first, settings, 2);
  expect_as_on_cpu(second, settings, 2);
  const Trace alone = train(settings, 1, *backend_of(0), {.probe = false}).trace;
  EXPECT_EQ(second.trace.devices()[0].uuid, alone.devices()[0].uuid);
  EXPECT_NE(first.trace.devices()[0].uuid, alone.devices()[0].uuid);
}

TEST_F(Processes, ARankThatGivesUpIsNamedByTheOthers) {
  const scenarios::Settings settings = shrunk({});
  auto survivor = start(0, settings);
  auto victim = start(1, settings, {.probe = false, .on_step = [] { throw RunError("killed"); }});
  EXPECT_THAT([&] { victim.get(); }, reports("killed"));
  EXPECT_THAT([&] { survivor.get(); }, reports("rank 1 died or gave up"));
}

TEST_F(Processes, AKilledRankIsKnownByItsUnlockedFile) {
  write_file(folder.path() / ".run-0-rank-1", host_name() + "\nkilled here");
  write_file(folder.path() / ".run-0-rank-2", "another host\nout of sight");
  cuda::Rendezvous own({0, 4, 0, folder.path()}, 0, "own");
  const cuda::Rendezvous living({3, 4, 3, folder.path()}, 0, "living");
  Abort abort(nullptr);
  EXPECT_THAT(own.collect({}, abort), testing::ElementsAre("own", "killed here", "out of sight", "living"));
  EXPECT_THAT(own.departed(), testing::ElementsAre(1));
}

TEST_F(Processes, RanksThatNeverComeAreNamed) {
  cuda::Rendezvous own({1, 3, 1, folder.path()}, 0, "");
  Abort abort(nullptr);
  EXPECT_THAT([&] { own.collect({}, abort); }, reports("ranks 0, 2 did not come"));
}

TEST_F(Processes, RanksWithDifferentJobsAreRefused) {
  const cuda::Rendezvous other({1, 2, 1, folder.path()}, 0, "another job");
  EXPECT_THAT([&] { start(0, shrunk({})).get(); }, reports("ranks 0 and 1 run different jobs"));
}

TEST_F(Processes, PlansThatNeedOneThreadOrOtherCountsAreRefused) {
  scenarios::Settings towers = shrunk({});
  towers.set("aggregation", std::string("tower"));
  EXPECT_THROW(train(towers, 2, *backend_of(0)), InputError);
  EXPECT_THROW(train(shrunk({}), 2, *backend_of(0, 3)), InputError);
  expect_as_on_cpu(train(towers, 1, *backend_of(1)), towers, 1);
}

}  // namespace
}  // namespace scalescope::engine::test
