// A slice of the confusion matrix of docs/diagnosis.md, on another seed: every cause once.

#include <gmock/gmock.h>

#include "tests/diagnosis/diagnose.h"

namespace scalescope::test {
namespace {

using PlantedJobs = testing::TestWithParam<size_t>;
INSTANTIATE_TEST_SUITE_P(Seed1, PlantedJobs, testing::Range<size_t>(0, 24));

/// Of the kinds that docs/diagnosis.md lists: summaries on a slow host, and a slow link at a small batch.
bool is_known_miss(size_t index) {
  return index == 7 || index == 21;
}

TEST_P(PlantedJobs, AreDiagnosedWithAndWithoutOurRangeNames) {
  const PlantedJob planted = plant_job(1, GetParam());
  const Diagnoses diagnoses = diagnose(planted);
  EXPECT_EQ(is_right(planted, diagnoses.named), !is_known_miss(GetParam())) << planted.describe();
  EXPECT_EQ(is_right(planted, diagnoses.stripped), !is_known_miss(GetParam())) << planted.describe();
}

}  // namespace
}  // namespace scalescope::test
