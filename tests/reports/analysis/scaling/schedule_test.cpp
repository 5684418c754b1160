#include <cmath>
#include <nlohmann/json.hpp>

#include "reports/analysis/explain.h"
#include "reports/analysis/scaling/schedule.h"
#include "reports/present/export/json.h"
#include "tests/common/files.h"
#include "tests/reports/schema_check.h"
#include "tests/reports/timeline.h"

namespace scalescope::test {
namespace {

using reports::StatedSchedule;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A step takes 10 ms.
reports::RunDigest scheduled(int32_t devices, int64_t batch, const StatedSchedule& schedule) {
  return data_parallel(devices, batch, 10'000, 0, {.schedule = schedule});
}

reports::Run with_baseline(reports::RunDigest run, reports::RunDigest baseline) {
  return reports::explain({{"run"}, std::move(run)}, reports::LabelledDigest{{"one"}, std::move(baseline)})
      .runs[0];
}

TEST(Schedule, TurnsIterationsIntoEpochsAndTime) {
  const reports::TrainingSchedule schedule =
      scheduled(1, 128, {.dataset_size = 50'000, .iterations = 64'000}).run.schedule.value();
  EXPECT_EQ(schedule.updates_per_epoch, 391);
  EXPECT_EQ(schedule.total_updates, 64'000);
  EXPECT_NEAR(schedule.epochs.value(), 163.7, 0.05);
  EXPECT_DOUBLE_EQ(schedule.seconds.value(), 640);
  EXPECT_DOUBLE_EQ(schedule.epoch_seconds.value(), 3.91);
}

TEST(Schedule, CountsAnAccumulatedGradientOnce) {
  const auto schedule =
      scheduled(1, 10, {.dataset_size = 400, .epochs = 3, .steps_per_update = 4}).run.schedule;
  EXPECT_EQ(schedule.value().iterations, 120);
  EXPECT_EQ(schedule.value().total_updates, 30);
}

TEST(Schedule, RefusesFiguresThatContradictEachOther) {
  const auto error = [](const StatedSchedule& schedule) {
    return input_error_of([&] { scheduled(1, 128, schedule); });
  };
  EXPECT_THAT(error({.dataset_size = 50'000, .epochs = 64'000, .iterations = 64'000}),
              HasSubstr("64,000 iterations are 163.7 epochs, not 64,000"));
  EXPECT_THAT(error({.epochs = 10, .iterations = 5}), HasSubstr("cannot make 10 epochs"));
  EXPECT_THAT(error({.epochs = NAN}), HasSubstr("the number of epochs"));
  EXPECT_THAT(error({.epochs = 1e15, .steps_per_epoch = 1000}), HasSubstr("no job runs"));
  EXPECT_NO_THROW(scheduled(1, 128, {.dataset_size = 50'000, .epochs = 164, .iterations = 64'000}));
}

TEST(Schedule, SaysWhatIsMissing) {
  EXPECT_THAT(scheduled(1, 0, {.dataset_size = 100, .epochs = 2}).run.notes,
              ElementsAre(HasSubstr("or --batch.")));
  EXPECT_THAT(scheduled(1, 8, {.dataset_size = 100}).run.notes,
              ElementsAre(HasSubstr("give `explain` --epochs")));
  EXPECT_THAT(scheduled(2, 8, {.epochs = 1, .steps_per_epoch = 9}).run.notes,
              ElementsAre(HasSubstr("same samples, give `explain` --dataset-size.")));
  EXPECT_FALSE(scheduled(2, 8, {}).run.schedule);
}

TEST(DuplicatedData, IsAnEpochInWhichEachDeviceWalksTheWholeSet) {
  for (const int64_t steps : {781, 782}) {
    const StatedSchedule schedule{.dataset_size = 50'000, .epochs = 2, .steps_per_epoch = steps};
    const reports::Run run = with_baseline(scheduled(4, 256, schedule), scheduled(1, 64, schedule));
    EXPECT_THAT(findings_of(run), ElementsAre("duplicated-data 0,1,2,3 30000"));
    EXPECT_EQ(run.global_batch, 256);
    EXPECT_DOUBLE_EQ(run.samples_per_s.value(), 6400);
    EXPECT_DOUBLE_EQ(run.scaling.value().speedup, 1);
    EXPECT_DOUBLE_EQ(run.scaling.value().lost_devices[reports::Bucket::compute], 3);
  }
}

TEST(DuplicatedData, IsNotAnyLongEpoch) {
  const auto run = [](int32_t devices, int64_t size, int64_t steps) {
    return reports::explain({.digest = scheduled(devices, 256, {size, 1, steps})}).runs[0];
  };
  EXPECT_THAT(run(4, 50'000, 196).findings, IsEmpty());
  EXPECT_THAT(run(1, 50'000, 782).findings, IsEmpty());
  EXPECT_THAT(run(4, 64, 1).findings, IsEmpty());
  EXPECT_THAT(run(4, 50'000, 500).findings, IsEmpty());
  EXPECT_THAT(run(4, 50'000, 500).notes, Contains(HasSubstr("is 2.56 passes")));
}

TEST(DuplicatedData, IsMoreSamplesProcessedThanAreDistinct) {
  const reports::Run run =
      with_baseline(data_parallel(2, 100, 10'000, 0, {.processed_batch = 104}), data_parallel(1, 52, 10'000));
  ASSERT_EQ(run.findings.size(), 1);
  EXPECT_LT(run.findings[0].share, 0.05);
  EXPECT_THAT(run.findings[0], AllOf(has_figure("global_batch", 104), has_figure("distinct_samples", 100)));
  EXPECT_THAT(
      with_baseline(data_parallel(2, 8, 10'000, 0, {.processed_batch = 8}), data_parallel(1, 4, 10'000))
          .findings,
      IsEmpty());
}

TEST(FewerUpdates, CostsNoTimeAndRanksLast) {
  const reports::Run run =
      with_baseline(data_parallel(4, 32, 10'000, 5000, {.schedule = {.dataset_size = 3200, .epochs = 24}}),
                    scheduled(1, 8, {.dataset_size = 3200, .epochs = 96}));
  EXPECT_THAT(findings_of(run),
              ElementsAre("exposed-communication 0,1,2,3 20000", "fewer-updates 0,1,2,3 0"));
  EXPECT_THAT(run.findings[1], AllOf(has_figure("updates", 2400), has_figure("updates_share", 1 / 16.0),
                                     has_figure("baseline_updates", 38'400)));
}

TEST(FewerUpdates, NeedsNoBatchIfEachDeviceKeepsItsOwn) {
  const reports::Run run = with_baseline(scheduled(4, 0, {.epochs = 10}), scheduled(1, 0, {.epochs = 10}));
  EXPECT_EQ(run.verdict, reports::Verdict::loss);
  EXPECT_THAT(run.findings.at(0), has_figure("updates_share", 0.25));
}

TEST(FewerUpdates, IsNotRaisedForAsManyUpdates) {
  const StatedSchedule epochs{.dataset_size = 3200, .epochs = 5};
  const StatedSchedule steps{.epochs = 5, .steps_per_epoch = 100};
  EXPECT_THAT(findings_of(with_baseline(scheduled(2, 16, {3200, 10}), scheduled(1, 8, epochs))), IsEmpty());
  EXPECT_THAT(findings_of(with_baseline(scheduled(2, 16, steps), scheduled(1, 8, steps))), IsEmpty());
  EXPECT_THAT(findings_of(with_baseline(scheduled(2, 16, epochs), scheduled(1, 8, {}))), IsEmpty());
}

TEST(FewerUpdates, TheBaselineHasTheRunsScheduleUnlessItStatesItsOwn) {
  const auto baseline_updates = [](const StatedSchedule& own, const StatedSchedule& stated) {
    reports::Run run = scheduled(4, 32, own).run;
    reports::Run baseline = scheduled(1, 0, {}).run;
    apply_baseline_schedule(stated, run, baseline);
    return baseline.schedule.value().total_updates;
  };
  EXPECT_EQ(baseline_updates({3200, 10}, {}), 4000);
  EXPECT_EQ(baseline_updates({3200, 10}, {.epochs = 40}), 16'000);
  EXPECT_EQ(baseline_updates({3200, 10, 70}, {}), 700);
  EXPECT_EQ(baseline_updates({3200, 10, 100}, {}), 4000);  // Its 100 steps are one pass.
  EXPECT_EQ(baseline_updates({3200, 10, 100}, {.steps_per_epoch = 100}), 1000);
  EXPECT_EQ(baseline_updates({.dataset_size = 3200, .iterations = 500}, {}), 500);
}

TEST(Learning, GivesTheFinalValueAndTheMedianSeedsTimeToTheTarget) {
  reports::Learning learning{.metric = "accuracy",
                             .target = 0.5,
                             .curves = {{1, {{10, 80, 1, 0.6}, {20, 160, 2, 0.8}}},
                                        {2, {{10, 80, 1, 0.3}, {20, 160, 2, 0.5}}},
                                        {3, {{10, 80, 1, 0.2}, {20, 160, 2, NAN}}}}};
  const reports::FinalValue last = final_value(learning).value();
  EXPECT_DOUBLE_EQ(last.mean, 0.65);
  EXPECT_EQ(last.seeds, 2);
  EXPECT_EQ(median_at_target(learning).value().updates, 20);
  learning.target = 0.7;
  EXPECT_EQ(seeds_at_target(learning), 1);
  EXPECT_FALSE(median_at_target(learning));
  learning.higher_is_better = false;
  EXPECT_EQ(median_at_target(learning).value().updates, 10);

  const std::vector<reports::SweepPoint> points{
      {.repeats = {scheduled(1, 8, {80, 2})}, .learning = learning}};
  const Json json = parse_json(to_json_text(explain_sweep(points)), "report");
  EXPECT_THAT(report_schema_errors(json), IsEmpty());
  EXPECT_EQ(json["runs"][0]["schedule"]["total_updates"].dump(), "20");
  EXPECT_EQ(json["runs"][0]["learning"]["at_target"]["seconds"].get<double>(), 1);
}

}  // namespace
}  // namespace scalescope::test
