#pragma once

#include <optional>

#include "engine/checker/checker.h"

namespace scalescope::engine {

/// The flaws that one command shows on its own: ids, spans, sizes, and where its buffers live.
std::optional<Violation> check_structure(const Plan& plan);

}  // namespace scalescope::engine
