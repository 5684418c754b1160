#include "engine/backends/cpu/cpu_backend.h"

#include <utility>

#include "engine/backends/cpu/cpu_runtime.h"
#include "engine/backends/cpu/machine.h"
#include "engine/backends/executor/executor.h"

namespace scalescope::engine {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(CpuKernels kernels) : kernels_(kernels) {}

  Source source() const override { return Source::cpu; }

  std::vector<DeviceSpec> devices() const override {
    return std::vector<DeviceSpec>(usable_cores(), {.name = core_name()});
  }

  std::unique_ptr<Session> open(const Plan& plan, HostServices& services, SessionOptions options) override {
    auto context = std::make_unique<RunContext>(plan, services, std::move(options), kernels_);
    auto runtime = make_cpu_runtime(*context);
    return execute(std::move(context), std::move(runtime));
  }

 private:
  CpuKernels kernels_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(CpuKernels kernels) {
  return std::make_unique<CpuBackend>(kernels);
}

}  // namespace scalescope::engine
