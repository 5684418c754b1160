#pragma once

// Synthetic data for segmentation: figures of several classes on a noisy background, which is class 0.

#include <cstdint>
#include <span>

#include "engine/model/model.h"

namespace scalescope::engine {

/// Whether the model labels the pixels of one image that is large enough to draw in.
bool takes_scenes(const Model& model);

/// `class_seed` decides how each class looks, and `scene_seed` the rest. The image is written as the bits
/// of floats within +-1.8.
void draw_scene(const Model& model, uint64_t class_seed, uint64_t scene_seed, std::span<int32_t> image,
                std::span<int32_t> labels);

}  // namespace scalescope::engine
