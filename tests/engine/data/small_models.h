#pragma once

#include "tests/engine/jobs.h"

namespace scalescope::engine {

/// Its images are large enough for scenes.
inline constexpr std::string_view scene_labeller_text = R"({
  "variables": {"channels": 3},
  "inputs": [{"name": "image", "shape": [16, 16, "$channels"]}],
  "layers": [
    {"type": "conv", "filters": 8, "kernel": 3, "padding": "same"},
    {"type": "relu"},
    {"type": "conv", "filters": 3, "kernel": 3, "padding": "same"}
  ],
  "loss": "softmax"
})";

}  // namespace scalescope::engine
