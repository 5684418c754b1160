#include <gmock/gmock.h>

#include <cstdlib>

#include "probes/cupti/clock.h"
#include "probes/cupti/launch_check.h"

namespace scalescope::cupti {
namespace {

constexpr int64_t second_ns = 1'000'000'000;

TEST(ClockMap, FollowsAClockThatDrifts) {
  const auto raw_at = [](int64_t ns) { return 5'000 * second_ns + ns + ns / 2'000; };  // 500 ppm fast.
  ClockMap clock;
  for (int64_t ns = 0; ns <= 100 * second_ns; ns += second_ns / 4) clock.add({raw_at(ns), ns});
  for (int64_t ns = 0; ns < 100 * second_ns; ns += 777'777'777)
    EXPECT_LE(std::abs(clock.to_monotonic(raw_at(ns)).value() - ns), 1) << ns;
  EXPECT_EQ(clock.to_monotonic(raw_at(101 * second_ns)), std::nullopt);
  EXPECT_EQ(clock.to_monotonic(raw_at(-second_ns)), std::nullopt);
}

TEST(ClockMap, PlacesTimesOnBothSidesOfAClockThatWasSet) {
  for (const int64_t set_ns : {60 * second_ns, -60 * second_ns}) {
    ClockMap clock;
    for (int64_t at = 0; at < 8; ++at)
      clock.add({(1000 + at) * second_ns + (at < 4 ? 0 : set_ns), at * second_ns});
    EXPECT_EQ(clock.to_monotonic(1002 * second_ns + 7), 2 * second_ns + 7);
    EXPECT_EQ(clock.to_monotonic(1006 * second_ns + 7 + set_ns), 6 * second_ns + 7);
    EXPECT_EQ(clock.to_monotonic(1004 * second_ns + set_ns / 2), std::nullopt);
  }
}

TEST(LaunchCheck, JoinsRecordsThatComeFarApartAndInEitherOrder) {
  LaunchCheck check;
  check.begin(0);
  const auto launch = [](uint32_t id) {
    return ApiCall{.start_ns = second_ns + id, .correlation = id, .kind = CallKind::kernel_launch};
  };
  const auto kernel = [](uint32_t id) { return Work{.start_ns = 2 * second_ns, .correlation = id}; };
  Batch first{.work = {{.start_ns = 0, .correlation = 3}}, .calls = {launch(1), launch(2)}};
  check.add(first);
  Batch middle{.calls = {launch(3)}};
  for (uint32_t id = 4; id < 120'000; ++id) {
    middle.calls.push_back(launch(id));
    middle.work.push_back(kernel(id));
  }
  check.add(middle);
  Batch last{.work = {kernel(1)}};
  check.add(last);
  check.finish(last);

  const auto only = [](Defect defect) {
    Batch expected;
    expected.note(defect);
    return expected.defects;
  };
  EXPECT_EQ(first.defects, DefectCounts{});
  EXPECT_EQ(middle.defects, only(Defect::work_before_launch));
  EXPECT_EQ(last.defects, only(Defect::launch_without_work));
}

}  // namespace
}  // namespace scalescope::cupti
