#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "engine/backends/backend.h"

namespace scalescope::scenarios {

struct ChosenBackend {
  std::unique_ptr<engine::Backend> backend;
  std::string reason;  // Which back end "auto" chose, and why; otherwise empty.
};

/// A back end that really trains; sim is a Simulator. Throws InputError for one that is unknown or cannot
/// work here, saying what is missing.
ChosenBackend choose_backend(std::string_view name);

}  // namespace scalescope::scenarios
