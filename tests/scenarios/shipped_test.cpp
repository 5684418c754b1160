#include "engine/checker/checker.h"
#include "engine/planner/planner.h"
#include "scenarios/catalog.h"
#include "scenarios/points.h"
#include "scenarios/workload.h"
#include "tests/common/files.h"

namespace scalescope::scenarios {
namespace {

TEST(Shipped, EveryPlanPassesTheChecker) {
  ASSERT_GE(shipped_names("scenario").size(), 5);
  for (const std::string& name : shipped_names("scenario")) {
    const Scenario scenario = load_scenario(name);
    EXPECT_EQ(scenario.name, name);
    for (const bool gpu : {false, true}) {
      for (const Point& point : expand_points(scenario, {.fixes = {"all"}}, {max_devices, gpu})) {
        const auto violation =
            engine::check_plan(engine::plan_job(make_job(point.settings, point.result.devices)).plan);
        EXPECT_FALSE(violation) << name << " " << point.result.label.name << ": " << violation->message;
      }
    }
  }
}

TEST(Shipped, TheExamplesAreValid) {
  const Scenario fashion = load_scenario(test::source_path("examples/fashion-mnist.json"));
  EXPECT_TRUE(expand_points(fashion, {}, {2}).at(0).settings.flag("evaluate"));
  const Point mine =
      expand_points(load_scenario(test::source_path("examples/my-scenario.json")), {}, {2}).at(0);
  EXPECT_EQ(make_job(mine.settings, 1).model.name, "my-model");
}

}  // namespace
}  // namespace scalescope::scenarios
