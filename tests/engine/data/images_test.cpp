#include <gmock/gmock.h>

#include <cmath>
#include <set>
#include <tuple>

#include "engine/data/stored_images.h"
#include "support/error.h"
#include "tests/engine/data/small_models.h"

namespace scalescope::engine {
namespace {

using testing::ElementsAre;

std::vector<float> resized(const Shape& to, const View& view) {
  const std::vector<uint8_t> image{1, 2, 3, 4, 5, 6, 7, 8};
  std::vector<float> result(static_cast<size_t>(to.elements()));
  Resizer({2, 4, 1}, to).resize(image.data(), view, 2, 100, result.data());
  return result;
}

TEST(View, AveragesCropsFlipsAndPadsWithZeros) {
  EXPECT_THAT(resized({1, 2, 1}, {}), ElementsAre(107, 111));
  EXPECT_THAT(resized({1, 2, 1}, {.flipped = true}), ElementsAre(111, 107));
  EXPECT_THAT(resized({1, 4, 1}, {0.5, 0.5, 0.5, 0.5}), ElementsAre(114, 114, 116, 116));
  EXPECT_THAT(resized({2, 4, 1}, {.top = 0.5, .left = -0.25}), ElementsAre(0, 110, 112, 114, 0, 0, 0, 0));
}

TEST(View, LabelsMoveWithTheirPixels) {
  const Shape shape{24, 17, 1};
  std::vector<int32_t> labels(static_cast<size_t>(shape.elements()));
  for (int32_t number = 0; int32_t& label : labels) label = ++number;
  const std::vector<float> image(labels.begin(), labels.end());
  std::set<std::tuple<double, double, bool>> views;
  for (uint64_t seed = 0; seed < 600; ++seed) {
    const View view = random_shift(shape, seed);
    views.emplace(view.top, view.left, view.flipped);
    std::vector<float> moved_image(image.size());
    std::vector<int32_t> moved_labels(labels.size());
    Resizer(shape, shape).resize(image.data(), view, 1, 0, moved_image.data());
    view_labels(labels.data(), shape, view, moved_labels.data());
    ASSERT_EQ(moved_image, std::vector<float>(moved_labels.begin(), moved_labels.end())) << seed;
  }
  EXPECT_EQ(views.size(), 7 * 5 * 2);
}

TEST(View, CropsStayInsideTheImage) {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    const View view = random_crop(seed);
    EXPECT_GE(std::min(view.top, view.left), 0);
    EXPECT_LE(std::max(view.top + view.height, view.left + view.width), 1 + 1e-12);
    EXPECT_GE(view.height * view.width, 0.349);
  }
}

TEST(StoredImages, GiveBackTheOriginalAtAnySize) {
  for (const int64_t channels : {1, 3}) {
    const Model model = model_from(scene_labeller_text, {{"channels", channels}});
    const Shape& input = model.layers[0].shape;
    const auto data = make_synthetic_data(model, 3, 1, Split::train);
    const auto mean_error = [&](int64_t side, bool jpeg) {
      const StoredImages images(*data, input, {side, side, channels}, jpeg);
      std::vector<float> original(static_cast<size_t>(input.elements()));
      std::vector<float> read(original.size());
      data->read_input(2, 0, original.data());
      StoredImages::Reader(images).read(2, {}, read.data());
      double sum = 0;
      for (size_t index = 0; index < read.size(); ++index) sum += std::abs(read[index] - original[index]);
      return sum / static_cast<double>(read.size());
    };
    EXPECT_LT(mean_error(16, false), 0.005);  // Rounding to bytes. Another image would be off by 0.6.
    EXPECT_LT(mean_error(128, false), 0.02);
    EXPECT_LT(mean_error(128, true), 0.06);
    EXPECT_GT(mean_error(16, true), mean_error(16, false));
  }
}

TEST(StoredImages, StopWhenAsked) {
  const Model model = model_from(scene_labeller_text);
  const std::atomic<bool> stop = true;
  const Shape& input = model.layers[0].shape;
  EXPECT_THROW(StoredImages(*make_synthetic_data(model, 3, 1, Split::train), input, input, true, &stop),
               Interrupted);
}

}  // namespace
}  // namespace scalescope::engine
