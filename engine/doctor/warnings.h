#pragma once

#include <string>
#include <vector>

#include "engine/doctor/checkup.h"

namespace scalescope::engine::doctor {

/// What about this machine will cost scaling, each with what to do about it.
std::vector<std::string> warnings_of(const Checkup& checkup);

}  // namespace scalescope::engine::doctor
