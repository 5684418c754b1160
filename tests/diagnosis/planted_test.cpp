// A slice of the confusion matrix of docs/diagnosis.md, on another seed: every cause once.

#include <gmock/gmock.h>

#include "tests/diagnosis/diagnose.h"

namespace scalescope::test {
namespace {

using PlantedJobs = testing::TestWithParam<size_t>;
INSTANTIATE_TEST_SUITE_P(Seed1, PlantedJobs, testing::Range<size_t>(0, 24));

TEST_P(PlantedJobs, AreDiagnosedWithAndWithoutOurRangeNames) {
  const PlantedJob planted = plant_job(1, GetParam());
  const Diagnoses diagnoses = diagnose(planted);
  EXPECT_TRUE(is_right(planted, diagnoses.named)) << planted.describe();
  EXPECT_TRUE(is_right(planted, diagnoses.stripped)) << planted.describe();
}

}  // namespace
}  // namespace scalescope::test
