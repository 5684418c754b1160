#include <gmock/gmock.h>

#include "tests/engine/rig.h"

namespace scalescope::engine {
namespace {

auto factors_are(const std::vector<double>& factors) {
  return testing::Pointwise(testing::DoubleEq(), factors);
}

std::vector<double> first_factors(const RateSchedule& schedule) {
  std::vector<double> factors(6);
  for (int64_t update = 0; double& factor : factors) factor = schedule.factor(update++, 64);
  return factors;
}

TEST(RateSchedule, WarmsUpScalesAndDecays) {
  EXPECT_THAT(first_factors({}), factors_are({1, 1, 1, 1, 1, 1}));
  EXPECT_THAT(first_factors({.warmup_updates = 4}), factors_are({0.25, 0.5, 0.75, 1, 1, 1}));
  EXPECT_THAT(first_factors({.decay_every = 2, .decay_factor = 0.5}),
              factors_are({1, 1, 0.5, 0.5, 0.25, 0.25}));
  EXPECT_THAT(first_factors({RateScaling::linear, 16, 2, 0, {5, 3}, 0.5}), factors_are({2, 4, 4, 2, 2, 1}));
}

TEST(RateSchedule, ReachesTheUpdate) {
  for (const Aggregation aggregation : {Aggregation::allreduce, Aggregation::host}) {
    Job job = job_for(segmenter_text, 2, aggregation);
    const std::vector<float> two_steps = Rig(job).state_after(2);
    EXPECT_NE(Rig(job).state_after(5), two_steps);
    job.schedule = {.decay_at = {2}, .decay_factor = 0};
    EXPECT_EQ(Rig(job).state_after(5), two_steps);
  }
}

}  // namespace
}  // namespace scalescope::engine
