// A stand-in for the driver's libnvidia-ml.so.1, with two GPUs. Their UUIDs end in 01 and 02. The first is
// held back by its power cap. The second is idle and has no power gauge.

#include <array>
#include <cstdio>

namespace {

constexpr int success = 0;
constexpr int uninitialized = 1;
constexpr int not_supported = 3;

struct Gpu {
  unsigned int number;
  unsigned int utilization;
  unsigned long long clock_reasons;
};
std::array<Gpu, 2> gpus{{{1, 87, 0x4}, {2, 0, 0x1}}};
int users = 0;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

int nvmlInit_v2() {
  ++users;
  return success;
}

int nvmlShutdown() {
  --users;
  return success;
}

int nvmlDeviceGetCount_v2(unsigned int* count) {
  *count = gpus.size();
  return users > 0 ? success : uninitialized;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned int index, Gpu** gpu) {
  *gpu = &gpus.at(index);
  return success;
}

int nvmlDeviceGetUUID(const Gpu* gpu, char* uuid, unsigned int length) {
  std::snprintf(uuid, length, "GPU-00000000-0000-0000-0000-%012x", gpu->number);
  return success;
}

int nvmlDeviceGetUtilizationRates(const Gpu* gpu, std::array<unsigned int, 2>* kernels_and_memory) {
  *kernels_and_memory = {gpu->utilization, 5};
  return success;
}

int nvmlDeviceGetMemoryInfo(const Gpu* /*gpu*/, std::array<unsigned long long, 3>* total_free_used) {
  *total_free_used = {8000, 5000, 3000};
  return success;
}

int nvmlDeviceGetPowerUsage(const Gpu* gpu, unsigned int* milliwatts) {
  *milliwatts = 250'500;
  return gpu->number == 1 ? success : not_supported;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(const Gpu* gpu, unsigned long long* reasons) {
  *reasons = gpu->clock_reasons;
  return success;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
