#pragma once

#include "engine/planner/workspace.h"

namespace scalescope::engine {

/// Adds the phase that logs the first replica's variables.
void plan_summaries(Workspace& workspace);

}  // namespace scalescope::engine
