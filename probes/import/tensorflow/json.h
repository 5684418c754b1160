#pragma once

#include "probes/import/recording.h"
#include "probes/import/stream/input_stream.h"

namespace scalescope {

/// Whether the input begins like the .trace.json of TensorFlow or JAX, or a timeline of TensorFlow 1.
bool is_tensorflow_json(InputStream& input);

Recording read_tensorflow_json(InputStream& input);

}  // namespace scalescope
