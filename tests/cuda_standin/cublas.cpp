#include <cublas_v2.h>

#include "tests/cuda_standin/machine.h"

struct cublasContext : scalescope::standin::LibraryHandle {  // NOLINT(readability-identifier-naming)
  bool has_workspace = false;
  bool tf32 = false;
};

namespace scalescope::standin {
namespace {

template <class Body>
cublasStatus_t cublas_call(const char* name, Body body, bool releases = false) {
  const auto checked = [&](Call& call) {
    require(this_thread().has_context, "the thread must have a current context");
    body(call);
  };
  const cudaError_t error = guarded(name, "cuLaunchKernel", checked, releases);
  return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

/// Column-major, seen through its operation.
struct Matrix {
  const float* values;
  int64_t leading;
  bool transposed;

  const float& at(int64_t row, int64_t column) const {
    return transposed ? values[column + row * leading] : values[row + column * leading];
  }
  int64_t extent(int64_t rows, int64_t columns) const { return &at(rows - 1, columns - 1) + 1 - values; }
  void check(const Machine& machine, int64_t rows, int64_t columns) const {
    require(rows > 0 && columns > 0 && leading >= (transposed ? columns : rows),
            "a leading dimension must hold its rows");
    machine.require_on_gpu(values, extent(rows, columns) * sizeof(float));
  }
};

}  // namespace

extern "C" {

const char* cublasGetStatusString(cublasStatus_t /*status*/) {
  return "the stand-in's cuBLAS failed";
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return cublas_call(__func__, [&](Call& call) {
    *handle = new cublasContext;
    ++call.machine.objects;
  });
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  const auto body = [&](Call& call) {
    require(handle->gpu == this_thread().gpu, "the handle's GPU must be current");
    delete handle;
    --call.machine.objects;
  };
  return cublas_call(__func__, body, true);
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  handle->has_workspace = false;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->tf32 = mode == CUBLAS_TF32_TENSOR_OP_MATH;
  return cublas_call(handle->tf32 ? "cuBLAS in TF32" : "cuBLAS in fp32", [](Call&) {});
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t bytes) {
  return cublas_call(__func__, [&](Call& call) {
    call.machine.require_on_gpu(workspace, bytes);
    handle->has_workspace = true;
  });
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t use_a, cublasOperation_t use_b, int m,
                           int n, int k, const float* alpha, const float* a, int lda, const float* b, int ldb,
                           const float* beta, float* c, int ldc) {
  return cublas_call(__func__, [&](Call& call) {
    Stream& stream = handle->checked_stream(call.machine);
    require(handle->has_workspace || !stream.capture, "a captured product needs a workspace");
    require(*alpha == 1 && *beta == 0, "only plain products are written here");
    const Matrix left{a, lda, use_a != CUBLAS_OP_N};
    const Matrix right{b, ldb, use_b != CUBLAS_OP_N};
    left.check(call.machine, m, k);
    right.check(call.machine, k, n);
    Matrix{c, ldc, false}.check(call.machine, m, n);
    call.machine.submit_kernel(stream, "standin_sgemm", [=, tf32 = handle->tf32] {
      const std::vector<float> left_factors = as_factors(a, left.extent(m, k), tf32);
      const std::vector<float> right_factors = as_factors(b, right.extent(k, n), tf32);
      const Matrix first{left_factors.data(), lda, left.transposed};
      const Matrix second{right_factors.data(), ldb, right.transposed};
      for (int64_t column = 0; column < n; ++column) {
        for (int64_t row = 0; row < m; ++row) {
          float sum = 0;
          for (int64_t inner = 0; inner < k; ++inner) sum += first.at(row, inner) * second.at(inner, column);
          c[row + column * ldc] = sum;
        }
      }
    });
  });
}

}  // extern "C"
}  // namespace scalescope::standin
