#pragma once

#include <cstddef>
#include <functional>

#include "engine/backends/kernels/cpu_kernels.h"
#include "engine/backends/kernels/host_memory.h"
#include "engine/plan/ops.h"

namespace scalescope::engine {

/// An operation that is ready to run on a core.
struct Kernel {
  std::function<void(const MemoryView& memory, std::byte* scratch)> run;
  size_t scratch_bytes = 0;
};

/// The kernels of one thread. They run one at a time, so they share their scratch space.
class KernelRunner {
 public:
  using Task = std::function<void(const MemoryView&)>;

  KernelRunner() = default;
  KernelRunner(const KernelRunner&) = delete;
  KernelRunner& operator=(const KernelRunner&) = delete;

  /// Does all that does not depend on the operands' addresses. Any thread may call it, before enter().
  Task prepare(const Op& op, CpuKernels kernels);
  /// Allocates the scratch space, and sets up the calling thread as the one that runs the tasks.
  void enter();

 private:
  size_t scratch_bytes_ = 0;
  HostMemory scratch_;
};

}  // namespace scalescope::engine
