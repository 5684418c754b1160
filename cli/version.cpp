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
  std::string cuda = has_module("cuda.so") ? "cuda, " : "";
  for (const int major : packaged_cuda_majors()) cuda += "cuda " + std::to_string(major) + ", ";
  return "scalescope " + version_and_commit() + "\nback ends: " + cuda +
         "cpu (" SCALESCOPE_CPU_KERNELS "), sim" + line("viewer", "viewer.so") + line("MPI", "mpi.so");
}

}  // namespace scalescope::cli
