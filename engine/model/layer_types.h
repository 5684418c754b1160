#pragma once

#include <string>
#include <vector>

#include "engine/model/fields.h"
#include "engine/model/model.h"

namespace scalescope::engine {

/// Appends the input that `fields` describes.
void add_input(Model& model, const Fields& fields);

/// Appends the layer that `fields` describes, with its parameters, after checking the inputs' shapes.
void add_layer(Model& model, const Fields& fields, std::string name, std::vector<size_t> inputs);

/// "32 x 32 x 3", or "10" for a flat vector.
std::string to_string(const Shape& shape);

}  // namespace scalescope::engine
