#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <fstream>
#include <iostream>
#include <latch>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "support/resources/bulk.h"
#include "support/resources/parallel.h"
#include "support/resources/watch.h"
#include "tests/common/files.h"
#include "tests/common/variable.h"

namespace scalescope::test {
namespace {

using testing::Each;
using testing::HasSubstr;

TEST(ParallelLoops, TakeEachIndexOnceAndShareTheThreadsWhenNested) {
  const Variable threads("SCALESCOPE_THREADS", "3");
  std::vector<int> calls(400);
  std::vector<int> at_once(calls.size());
  std::atomic<int> running = 0;
  for_each_in_parallel(20, [&](size_t outer) {
    for_each_in_parallel(20, [&](size_t inner) {
      ++calls[20 * outer + inner];
      at_once[20 * outer + inner] = ++running;
      std::this_thread::yield();
      --running;
    });
  });
  EXPECT_THAT(calls, Each(1));
  EXPECT_LE(std::ranges::max(at_once), 4);  // A thread that has waited goes on, though its core is lent.
}

TEST(ParallelLoops, UseAsManyThreadsAsAreAllowed) {
  for (const int allowed : {1, 5}) {
    const Variable threads("SCALESCOPE_THREADS", std::to_string(allowed));
    std::latch all_have_begun(allowed);
    std::vector<std::thread::id> ids(50);
    for_each_in_parallel(ids.size(), [&](size_t index) {
      ids[index] = std::this_thread::get_id();
      if (std::cmp_less(index, allowed)) all_have_begun.arrive_and_wait();
    });
    EXPECT_EQ(std::ssize(std::set(ids.begin(), ids.end())), allowed);
  }
}

TEST(ParallelLoops, ThrowTheErrorOfTheLowestIndexThoughItComesLast) {
  const Variable threads("SCALESCOPE_THREADS", "2");
  std::latch later_fails(1);
  const auto work = [&](size_t index) {
    index == 0 ? later_fails.wait() : later_fails.count_down();
    throw InputError(std::to_string(index));
  };
  EXPECT_EQ(input_error_of([&] { for_each_in_parallel(100, work); }), "0");
}

TEST(ParallelLoops, BeginNothingOnceTheirWatchIsCancelled) {
  const Variable threads("SCALESCOPE_THREADS", "4");
  Watch watch;
  const WatchScope scope(&watch);
  std::atomic<int> begun = 0;
  const auto work = [&](size_t /*index*/) {
    ++begun;
    current_watch()->cancelled = true;
  };
  EXPECT_THROW(for_each_in_parallel(1000, work), Interrupted);
  EXPECT_LE(begun, 4);
}

TEST(WorkSettings, MustBeWholeNumbersFromOne) {
  for (const char* value : {"0", "-1", "2.5", "4G", "many"}) {
    const Variable threads("SCALESCOPE_THREADS", value);
    EXPECT_THAT(input_error_of([] { for_each_in_parallel(1, [](size_t /*index*/) {}); }),
                HasSubstr("SCALESCOPE_THREADS is '" + std::string(value) + "'; expected a whole number"));
  }
}

class BulkArrays : public testing::Test {
 protected:
  int mapped_files() const {
    std::ifstream maps("/proc/self/maps");
    int count = 0;
    for (std::string line; std::getline(maps, line);)
      count += line.find(folder.path().native()) == std::string::npos ? 0 : 1;
    return count;
  }

  TempFolder folder;
  Variable place{"TMPDIR", folder.path()};
  Variable memory{"SCALESCOPE_MEMORY_MB", "1"};
};

TEST_F(BulkArrays, GoToFilesWithNoNameOnlyPastTheLimit) {
  {
    const BulkVector<char> small(400'000);
    EXPECT_EQ(mapped_files(), 0);
    const BulkVector<char> one_too_many(400'000);
    EXPECT_EQ(mapped_files(), 1);
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  }
  EXPECT_EQ(mapped_files(), 0);
}

TEST_F(BulkArrays, KeepTheirValuesWhileOthersComeAndGoAndReuseTheRoom) {
  const Variable threads("SCALESCOPE_THREADS", "4");
  for_each_in_parallel(4, [&](size_t seed) {
    std::mt19937 random(seed);
    std::vector<BulkVector<uint64_t>> arrays(8);
    for (int round = 0; round < 150; ++round) {  // 120 MB on all threads, which is more than a file holds.
      BulkVector<uint64_t>& array = arrays[random() % arrays.size()];
      ASSERT_EQ(std::ranges::count(array, 4 * array.size() + seed), std::ssize(array));
      const size_t size = random() % 50'000;
      array = BulkVector<uint64_t>(size, 4 * size + seed);
    }
    EXPECT_LE(mapped_files(), 1);
  });
  EXPECT_EQ(mapped_files(), 0);
}

[[noreturn]] void allocate_on_a_full_disk() {
  std::signal(SIGXFSZ, SIG_IGN);
  const rlimit cap{1'000'000, 1'000'000};
  setrlimit(RLIMIT_FSIZE, &cap);
  try {
    const BulkVector<char> large(2'000'000);
  } catch (const RunError& error) {
    std::cerr << error.what();
  }
  _exit(1);
}

TEST_F(BulkArrays, SayWhereThereIsNoRoom) {
  EXPECT_EXIT(allocate_on_a_full_disk(), testing::ExitedWithCode(1),
              folder.path().native() + "' cannot take 67.1 MB more: File too large; set TMPDIR");
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace scalescope::test
