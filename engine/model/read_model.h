#pragma once

#include <string>

#include "engine/layers/fields.h"
#include "engine/model/model.h"

namespace scalescope::engine {

inline constexpr size_t max_layers = 10'000;
inline constexpr int max_block_depth = 16;

/// Unrolls and checks a model file or a Hugging Face config.json (docs/reference/models.md), with some of its
/// variables overridden. Throws InputError, which names `origin` and the layer.
Model read_model(const Json& file, const std::string& origin, const Variables& overrides = {});

}  // namespace scalescope::engine
