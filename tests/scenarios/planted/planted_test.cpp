// The first draws of another seed than those of docs/figures.md, and how they are scored.

#include <gmock/gmock.h>

#include <algorithm>

#include "reports/analysis/digest.h"
#include "tests/scenarios/planted/diagnose.h"

namespace scalescope::test {
namespace {

constexpr uint64_t test_seed = 7;

/// A floor, so that a better rule never fails it. Every cause is planted once.
TEST(PlantedJobs, MostAreDiagnosedThroughTheNoise) {
  int jobs = 0;
  int right = 0;
  std::string misses;
  for (size_t index = 0; index < 24; ++index) {
    const std::optional<PlantedJob> planted = plant_job(test_seed, index);
    if (!planted) continue;
    ++jobs;
    if (is_right(*planted, diagnose(*planted)[noisy_form])) {
      ++right;
    } else {
      misses += planted->describe() + '\n';
    }
  }
  EXPECT_GE(jobs, 16);
  EXPECT_GE(3 * right, 2 * jobs) << misses;
}

TEST(PlantedJobs, SomeHealthyOnesLoseNearlyEnoughForAFindingAndHaveNoise) {
  std::optional<PlantedJob> planted;
  for (size_t index = 1; !planted; index += 8) planted = plant_job(test_seed, index);
  EXPECT_TRUE(is_healthy(*planted));
  const Trace trace = simulate_job(planted->job);
  const reports::Run exact = reports::digest_trace(trace, {}).run;
  const reports::Run noisy = reports::digest_trace(with_noise(trace, 1), {}).run;
  double loss = 0;
  for (const PlantedFault& each : planted->faults) loss += each.cost;
  EXPECT_GT(loss, 0.02);
  const auto [shortest, longest] = std::ranges::minmax(noisy.step_ns->samples);
  EXPECT_GT(static_cast<double>(longest), 1.002 * static_cast<double>(shortest));
  EXPECT_NEAR(noisy.step_ns->mean / exact.step_ns->mean, 1, 0.1);
}

TEST(PlantedJobs, AreScoredOnTheCauseAndTheCulprits) {
  const auto scored = [](double cost, std::vector<reports::Finding> findings) {
    const PlantedJob planted{.faults = {{"straggler", "", {1}, cost}, {"launch-bound", "", {}, 0.01}}};
    return is_right(planted, {.ledger = {{}, {}}, .findings = std::move(findings)});
  };
  EXPECT_TRUE(scored(0.06, {{.cause = "straggler", .culprits = {1}}}));
  EXPECT_FALSE(scored(0.06, {{.cause = "straggler", .culprits = {0}}}));
  EXPECT_FALSE(scored(0.06, {{.cause = "launch-bound", .culprits = {0, 1}}}));
  EXPECT_FALSE(scored(0.06, {}));
  EXPECT_TRUE(scored(0.04, {}));
  EXPECT_FALSE(scored(0.04, {{.cause = "straggler", .culprits = {1}}}));
}

}  // namespace
}  // namespace scalescope::test
