#include "engine/checker/checker.h"
#include "engine/planner/planner.h"
#include "scenarios/job/workload.h"
#include "scenarios/spec/catalog.h"
#include "scenarios/spec/points.h"
#include "tests/common/files.h"

namespace scalescope::scenarios {
namespace {

TEST(Shipped, EveryPlanPassesTheChecker) {
  ASSERT_GE(shipped_names("scenario").size(), 5);
  for (const std::string& name : shipped_names("scenario")) {
    const Scenario scenario = load_scenario(name);
    EXPECT_EQ(scenario.name, name);
    for (const bool gpu : {false, true}) {
      for (const ScenarioPoint& point : expand_points(scenario, {.fixes = {"all"}}, {max_devices, gpu})) {
        const auto violation =
            engine::check_plan(engine::plan_job(make_job(point.settings, point.result.devices)).plan);
        EXPECT_FALSE(violation) << name << " " << point.result.label.name << ": " << violation->message;
      }
    }
  }
}

TEST(Shipped, ANameWithADotIsStillTakenForAName) {
  const std::string error = input_error_of([] { load_model("llama3.1-8b"); });
  EXPECT_THAT(error, testing::StartsWith("unknown model 'llama3.1-8b'; the nearest is 'llama3-8b'"));
  EXPECT_THAT(error, testing::HasSubstr("config.json"));
}

// As torchvision counts them; Inception's is without its auxiliary classifier.
TEST(Shipped, ImageNetModelsHaveTheirPublishedParameterCounts) {
  EXPECT_EQ(load_model("resnet50").parameter_count(), 25'557'032);
  EXPECT_EQ(load_model("resnet101").parameter_count(), 44'549'160);
  EXPECT_EQ(load_model("resnet152").parameter_count(), 60'192'808);
  EXPECT_EQ(load_model("vgg16").parameter_count(), 138'357'544);
  EXPECT_EQ(load_model("alexnet").parameter_count(), 61'100'840);
  EXPECT_EQ(load_model("inception3").parameter_count(), 23'834'568);
}

// All but the first are counted by hand, layer by layer. The large segmenter's encoder is torchvision's
// ResNet-101 without its classifier, at 42,500,160.
TEST(Shipped, TheCasesModelsHaveTheirParameterCounts) {
  EXPECT_EQ(load_model("tiny").parameter_count(), 609);
  EXPECT_EQ(load_model("deeplab").parameter_count(), 392'122);
  EXPECT_EQ(load_model("deeplab-resnet101").parameter_count(), 59'344'053);
  EXPECT_EQ(load_model("deeplab-resnet101").output(), (engine::Shape{512, 512, 21}));
  EXPECT_EQ(load_model("ssd").parameter_count(), 215'632);
  EXPECT_EQ(load_model("ssd300").parameter_count(), 26'911'504);
}

// As tools/compare_with_pytorch.py counts PyTorch's builds of them. The paper says 0.27M and 0.46M.
TEST(Shipped, CifarResNetsHaveThePapersParameterCounts) {
  EXPECT_EQ(load_model("resnet20").parameter_count(), 269'722);
  EXPECT_EQ(load_model("resnet32").parameter_count(), 464'154);
}

// As Transformers counts them.
TEST(Shipped, LanguageModelsHaveTheirPublishedParameterCounts) {
  EXPECT_EQ(load_model("gpt2").parameter_count(), 124'439'808);
  EXPECT_EQ(load_model("gpt2-medium").parameter_count(), 354'823'168);
  EXPECT_EQ(load_model("gpt2-large").parameter_count(), 774'030'080);
  EXPECT_EQ(load_model("gpt2-xl").parameter_count(), 1'557'611'200);
  EXPECT_EQ(load_model("llama3.2-1b").parameter_count(), 1'235'814'400);
  EXPECT_EQ(load_model("llama3.2-3b").parameter_count(), 3'212'749'824);
  EXPECT_EQ(load_model("llama2-7b").parameter_count(), 6'738'415'616);
  EXPECT_EQ(load_model("mistral-7b").parameter_count(), 7'241'732'096);
  EXPECT_EQ(load_model("qwen2.5-7b").parameter_count(), 7'615'616'512);
  EXPECT_EQ(load_model("llama3-8b").parameter_count(), 8'030'261'248);
  EXPECT_EQ(load_model("llama3-70b").parameter_count(), 70'553'706'496);
  EXPECT_EQ(load_model("llama3.1-405b").parameter_count(), 405'853'388'800);
}

TEST(Shipped, AFolderStandsForItsConfig) {
  const test::TempFolder folder;
  const auto path = folder.write("config.json", R"({"based_on": "gpt2", "n_layer": 1})");
  EXPECT_EQ(load_model(path.parent_path()).transformer->layers, 1);
}

TEST(Shipped, AModelMayBeBasedOnlyOnAShippedOne) {
  const test::TempFolder folder;
  const auto path = folder.write("mine.json", R"({"based_on": "resnet5"})");
  EXPECT_THAT(test::input_error_of([&] { load_model(path); }), testing::HasSubstr("nearest is 'resnet50'"));
}

TEST(Shipped, TheExamplesAreValid) {
  const Scenario fashion = load_scenario(test::source_path("examples/fashion-mnist.json"));
  EXPECT_TRUE(expand_points(fashion, {}, {2}).at(0).settings.flag("evaluate"));
  const ScenarioPoint mine =
      expand_points(load_scenario(test::source_path("examples/my-scenario.json")), {}, {2}).at(0);
  EXPECT_EQ(make_job(mine.settings, 1).model.name, "my-model");
}

}  // namespace
}  // namespace scalescope::scenarios
