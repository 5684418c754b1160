#pragma once

namespace scalescope::engine {

enum class CpuKernels {
  reference,  // Plain loops, which the sanitizers can see into.
  fastest,    // oneDNN wherever it wins; the same as `reference` in a build without it.
};

}  // namespace scalescope::engine
