// PyTorch profiler JSON, through to the report.

#include "tests/fuzz/support/harness.h"
#include "tests/fuzz/support/traces.h"

namespace scalescope::fuzz {

std::vector<std::string> seeds() {
  return {pytorch_sample(0, 1, true), pytorch_sample(1, 3, true), pytorch_sample(0, 3, false)};
}

void feed(std::string_view bytes) {
  explain_file(scratch_file(bytes));
}

}  // namespace scalescope::fuzz
