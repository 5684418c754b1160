// The .xplane.pb of TensorFlow and JAX, through to the report.

#include "tests/fuzz/support/harness.h"
#include "tests/fuzz/support/traces.h"
#include "tests/probes/import/tensorflow/profiles.h"

namespace scalescope::fuzz {

std::vector<std::string> seeds() {
  return {test::space_of(), test::space_of("b", 6)};
}

void feed(std::string_view bytes) {
  explain_file(scratch_file(bytes));
}

}  // namespace scalescope::fuzz
