#include "tests/common/files.h"
#include "tests/engine/jobs.h"

namespace scalescope::engine {
namespace {

using testing::HasSubstr;

std::string with_layers(std::string_view layers, std::string_view more = "") {
  return std::string(R"({"inputs": [{"name": "x", "shape": [8, 8, 3]}], "loss": "softmax", )") +
         std::string(more) + R"("layers": [)" + std::string(layers) + "]}";
}

std::string model_error(std::string_view layers, std::string_view more = "") {
  return test::input_error_of([&] { model_from(with_layers(layers, more)); });
}

TEST(Model, InfersShapesAndCountsParameters) {
  const Model model = model_from(with_layers(R"(
      {"type": "conv", "filters": 4, "kernel": [3, 1], "stride": 2, "padding": [2, 0], "dilation": [2, 1]},
      {"type": "batch_norm"}, {"type": "max_pool", "kernel": 2}, {"type": "dense", "units": 5, "bias": false})"));
  EXPECT_EQ(model.layers[1].shape, (Shape{4, 4, 4}));
  EXPECT_EQ(model.layers[3].shape, (Shape{2, 2, 4}));
  EXPECT_EQ(model.parameter_count(), (4 * 3 * 3 + 4) + 2 * 4 + 16 * 5);
  EXPECT_EQ(model.running_count, 8);
  EXPECT_EQ(model.labels_per_sample(), 1);
}

TEST(Model, UnrollsBlocksWithTheirOwnNamesAndVariables) {
  const std::string text =
      with_layers(R"({"block": "grow", "name": "g", "repeat": "$depth", "with": {"by": "$wide / 2"}})",
                  R"("variables": {"depth": 2, "base": 2, "wide": "2 * $base"},
         "blocks": {"grow": {"variables": {"by": 1}, "layers": [
           {"type": "conv", "name": "new", "filters": "$by", "kernel": 1},
           {"type": "concat", "from": ["input", "new"]}]}},)");
  EXPECT_EQ(model_from(text).output().channels, 3 + 2 * 2);
  const Model larger = model_from(text, {{"depth", 3}, {"base", 5}});
  EXPECT_EQ(larger.output().channels, 3 + 3 * 5);
  EXPECT_EQ(larger.parameters.back().name, "g.3/new/bias");
}

TEST(Model, ReadsKeywordsInAnyCase) {
  const Model model =
      model_from(with_layers(R"({"type": "Conv ", "filters": 2, "kernel": 3, "padding": "SAME"})"));
  EXPECT_EQ(model.output(), (Shape{8, 8, 2}));
}

TEST(Model, BinaryLossTakesOverAFinalSigmoid) {
  const Model model = model_from(recommender_text);
  EXPECT_EQ(model.layers.back().type, "dense");
  EXPECT_EQ(model.labels_per_sample(), 2);
  EXPECT_EQ(model.parameter_count() - model.weight_count, 11 * (3 + 2));
}

TEST(Model, ADetectorEndsWithTheAnchorsOfAllItsHeads) {
  const Model model = model_from(detector_text);
  EXPECT_EQ(model.predictions_per_sample(), 4 * 4 * 2 + 2 * 2);
  EXPECT_EQ(model.labels_per_sample(), 5 * model.predictions_per_sample());
  EXPECT_EQ(model.classes(), 3);
  EXPECT_THAT(model_error(R"({"type": "anchors", "classes": 2})"),
              HasSubstr("3 channels, and each anchor takes 7"));
  EXPECT_THAT(
      test::input_error_of([] {
        model_from(
            R"({"inputs": [{"shape": [4]}], "layers": [{"type": "dense", "units": 9}], "loss": "detection"})");
      }),
      HasSubstr("needs an 'anchors' layer"));
}

TEST(Model, NamesTheNearestChoice) {
  EXPECT_THAT(model_error(R"({"type": "convv"})"),
              HasSubstr("layer 'convv1': unknown layer 'convv'; the nearest is 'conv'"));
  EXPECT_THAT(model_error(R"({"type": "dense", "unit": 3})"),
              HasSubstr("unknown field 'unit'; the nearest is 'units'"));
  EXPECT_THAT(model_error(R"({"type": "relu", "from": "y"})"),
              HasSubstr("unknown earlier layer 'y' (choices: "));
  EXPECT_THAT(model_error(R"({"type": "dense", "units": "$wdth"})", R"("variables": {"width": 2},)"),
              HasSubstr("the nearest is 'width'"));
  EXPECT_THAT(test::input_error_of([] { model_from(recommender_text, {{"row", 3}}); }),
              HasSubstr("the nearest is 'rows'"));
}

TEST(Model, RefusesShapesThatDoNotFit) {
  EXPECT_THAT(
      model_error(
          R"({"type": "conv", "name": "c", "filters": 3, "kernel": 3}, {"type": "add", "from": ["x", "c"]})"),
      HasSubstr("shape mismatch: 'x' is 8 x 8 x 3 but 'c' is 6 x 6 x 3"));
  EXPECT_THAT(model_error(R"({"type": "conv", "filters": 3, "kernel": 11})"),
              HasSubstr("may span 8 at most, or use a padding of 2"));
  EXPECT_THAT(model_error(R"({"type": "dense", "units": 1})"), HasSubstr("the loss is 'binary'"));
  EXPECT_THAT(model_error(R"({"type": "embedding", "rows": 4, "width": 2})"),
              HasSubstr("an input with 'ids'"));
  EXPECT_THAT(model_error(R"({"type": "dense", "units": "7 / 2"})"), HasSubstr("= 3.5"));
  EXPECT_THAT(model_error(R"({"type": "relu", "name": "lost"}, {"type": "dense", "from": "x", "units": 2})"),
              HasSubstr("nothing reads 'lost'"));
}

TEST(Model, RefusesQuicklyPastItsLimits) {
  EXPECT_THAT(model_error(R"({"block": "b"})", R"("blocks": {"b": {"layers": [{"block": "b"}]}},)"),
              HasSubstr("limit of 16"));
  EXPECT_THAT(model_error(R"({"block": "b", "repeat": 2e9})",
                          R"("blocks": {"b": {"layers": [{"block": "b", "repeat": 0}]}},)"),
              HasSubstr("limit of 10000 layers"));
  EXPECT_THAT(model_error(R"({"type": "upsample", "factor": 2e9})"),
              HasSubstr("limit of 2,000,000,000 elements"));
  EXPECT_THAT(model_error(R"({"type": "dense", "units": 2e9})"),
              HasSubstr("its weights would pass the limit"));
}

}  // namespace
}  // namespace scalescope::engine
