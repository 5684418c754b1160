#pragma once

#include <vector>

#include "probes/import/recording.h"

namespace scalescope {

/// Joins the files of one run, of which there is at least one. Throws InputError if they are not one run.
TraceBuilder join_ranks(std::vector<Recording> recordings);

}  // namespace scalescope
