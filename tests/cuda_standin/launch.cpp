#include "tests/cuda_standin/launch.h"

#include <bit>

#include "tests/cuda_standin/machine.h"

namespace scalescope::standin {

void launch_kernel(cudaStream_t stream, const char* name, std::span<const uintptr_t> arguments,
                   std::function<void()> body) {
  runtime_call("cudaLaunchKernel", [&](Call& call) {
    for (const uintptr_t word : arguments) {
      const auto* address = std::bit_cast<const std::byte*>(word);
      if (call.machine.locate(address, 1).kind == MemoryKind::device) call.machine.require_on_gpu(address, 1);
    }
    call.machine.submit_kernel(call.machine.stream(stream), name, std::move(body));
  });
}

}  // namespace scalescope::standin
