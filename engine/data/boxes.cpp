#include "engine/data/boxes.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "engine/plan/random.h"

namespace scalescope::engine {
namespace {

struct BoxedObject {
  Box box;
  int32_t kind = 0;
};

float overlap_of(const Box& a, const Box& b) {
  const auto shared = [](float apart, float first, float second) {
    return std::clamp((first + second) / 2 - std::abs(apart), 0.0F, std::min(first, second));
  };
  const float both = shared(a.x - b.x, a.width, b.width) * shared(a.y - b.y, a.height, b.height);
  return both / (a.width * a.height + b.width * b.height - both);
}

std::vector<BoxedObject> place_objects(const Model& model, uint64_t seed) {
  uint64_t draws = 0;
  const auto between = [&](float low, float high) {
    return std::lerp(low, high, (uniform(seed, draws++) + 1) / 2);
  };
  std::vector<BoxedObject> objects(1 + random_bits(seed, draws++) % 3);
  for (auto& [box, kind] : objects) {
    box.width = between(0.2F, 0.6F);
    box.height = between(0.2F, 0.6F);
    box.x = between(box.width / 2, 1 - box.width / 2);
    box.y = between(box.height / 2, 1 - box.height / 2);
    kind = 1 + static_cast<int32_t>(random_bits(seed, draws++) % static_cast<uint64_t>(model.classes() - 1));
  }
  // The smaller ones lie on top, so that none is hidden.
  std::ranges::sort(objects, std::greater(),
                    [](const BoxedObject& each) { return each.box.width * each.box.height; });
  return objects;
}

float cell_centre(int64_t cell, int64_t cells) {
  return (static_cast<float>(cell) + 0.5F) / static_cast<float>(cells);
}

void paint_objects(const Shape& shape, const std::vector<BoxedObject>& objects, uint64_t pattern_seed,
                   uint64_t noise_seed, std::span<int32_t> image) {
  for (int64_t pixel = 0; pixel < shape.pixels(); ++pixel) {
    const float x = cell_centre(pixel % shape.width, shape.width);
    const float y = cell_centre(pixel / shape.width, shape.height);
    int32_t top = 0;
    for (const auto& [box, kind] : objects) {
      if (2 * std::abs(x - box.x) < box.width && 2 * std::abs(y - box.y) < box.height) top = kind;
    }
    for (int64_t channel = 0; channel < shape.channels; ++channel) {
      const auto index = static_cast<size_t>(pixel * shape.channels + channel);
      const float colour = top == 0 ? 0 : uniform(random_bits(pattern_seed, top), channel);
      image[index] = std::bit_cast<int32_t>(1.4F * colour + 0.4F * uniform(noise_seed, index));
    }
  }
}

/// The offsets are scaled as in SSD's code, so that they are of the order of 1.
void label_anchor(const Box& anchor, const BoxedObject& object, std::span<int32_t> label) {
  const Box& box = object.box;
  const std::array offsets{10 * (box.x - anchor.x) / anchor.width, 10 * (box.y - anchor.y) / anchor.height,
                           5 * std::log(box.width / anchor.width), 5 * std::log(box.height / anchor.height)};
  label[0] = object.kind;
  std::ranges::transform(offsets, label.begin() + 1,
                         [](float offset) { return std::bit_cast<int32_t>(offset); });
}

}  // namespace

std::vector<Box> anchors_of(const Model& model) {
  constexpr std::array aspects{1.0F, 2.0F, 0.5F, 3.0F, 1 / 3.0F};
  const std::vector<size_t>& heads = model.layers.back().inputs;
  std::vector<Box> anchors;
  for (size_t head = 0; head < heads.size(); ++head) {
    const Shape& map = model.layers[heads[head]].shape;
    const float size =
        heads.size() == 1
            ? 0.4F
            : std::lerp(0.2F, 0.9F, static_cast<float>(head) / static_cast<float>(heads.size() - 1));
    const int64_t per_cell = map.channels / model.output().channels;
    for (int64_t index = 0; index < map.pixels() * per_cell; ++index) {
      const int64_t cell = index / per_cell;
      const float stretch = std::sqrt(aspects[index % per_cell % std::ssize(aspects)]);
      anchors.push_back({cell_centre(cell % map.width, map.width), cell_centre(cell / map.width, map.height),
                         size * stretch, size / stretch});
    }
  }
  return anchors;
}

// An anchor belongs to the object that it overlaps most, by half or more. Each object also gets its best
// anchor.
void draw_boxes(const Model& model, uint64_t pattern_seed, uint64_t sample_seed, std::span<int32_t> image,
                std::span<int32_t> labels) {
  const std::vector<BoxedObject> objects = place_objects(model, sample_seed);
  paint_objects(model.layers.front().shape, objects, pattern_seed, ~sample_seed, image);
  std::ranges::fill(labels, 0);
  const std::vector<Box> anchors = anchors_of(model);
  const auto match = [&](const Box& anchor, const BoxedObject& object) {
    label_anchor(anchor, object,
                 labels.subspan(static_cast<size_t>((&anchor - anchors.data()) * anchor_label_count)));
  };
  for (const Box& anchor : anchors) {
    const BoxedObject& nearest = *std::ranges::max_element(
        objects, {}, [&](const BoxedObject& each) { return overlap_of(anchor, each.box); });
    if (overlap_of(anchor, nearest.box) >= 0.5F) match(anchor, nearest);
  }
  for (const BoxedObject& object : objects) {
    match(
        *std::ranges::max_element(anchors, {}, [&](const Box& each) { return overlap_of(each, object.box); }),
        object);
  }
}

}  // namespace scalescope::engine
