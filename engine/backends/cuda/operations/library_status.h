#pragma once

#include <cublas_v2.h>
#include <cudnn.h>

#include <string_view>

namespace scalescope::engine::cuda {

/// Both throw a RunError that names `what` and the cause, unless the call succeeded.
void check(cudnnStatus_t status, std::string_view what);
void check(cublasStatus_t status, std::string_view what);

}  // namespace scalescope::engine::cuda
