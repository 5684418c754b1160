#include "cli/version.h"

#include "support/modules.h"

namespace scalescope::cli {

std::string version_number() {
  return SCALESCOPE_VERSION;
}

std::string version_and_commit() {
  return SCALESCOPE_VERSION " (commit " SCALESCOPE_COMMIT ")";
}

std::string version_text() {
  const auto line = [](const std::string& part, const char* module) {
    return "\n" + part + (has_module(module) ? ": yes" : ": not built");
  };
  return "scalescope " + version_and_commit() + "\nback ends: " + (has_module("cuda.so") ? "cuda, " : "") +
         "cpu (" SCALESCOPE_CPU_KERNELS "), sim" + line("viewer", "viewer.so") + line("MPI", "mpi.so");
}

}  // namespace scalescope::cli
