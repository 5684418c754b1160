#pragma once

#include <memory>

#include "probes/record/injected/recorder.h"

namespace scalescope::record {

/// Claims CUPTI, before CUDA has started. Throws cupti::Unavailable.
std::unique_ptr<DeviceFeed> make_cupti_feed();

}  // namespace scalescope::record
