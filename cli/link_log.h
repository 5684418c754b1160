#pragma once

// What `explain` and `doctor` do with a log of nccl-tests.

#include "cli/commands.h"
#include "probes/import/nccl_tests/log.h"

namespace scalescope::cli {

int explain_link_log(const Invocation& invocation, const nccl_tests::Log& log);
int write_profile_from_log(const Invocation& invocation, const DoctorArguments& arguments,
                           const std::filesystem::path& out);

}  // namespace scalescope::cli
