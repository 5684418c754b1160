// A stand-in for the driver's libnvidia-ml.so.1, with two GPUs. Their UUIDs end in 01 and 02. The first is
// held back by its power cap. The second is idle and has no power gauge. With STANDIN_NVML=mig the first is
// split, and has one instance, 03. With STANDIN_NVML=old it lacks what driver 470 lacks.

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

constexpr int success = 0;
constexpr int uninitialized = 1;
constexpr int not_supported = 3;
constexpr int not_found = 6;
constexpr int version_mismatch = 25;

struct Gpu {
  unsigned int number;
  unsigned int utilization;
  unsigned long long clock_reasons;
};
std::array<Gpu, 2> gpus{{{1, 87, 0x4}, {2, 0, 0x1}}};
Gpu instance{3, 0, 0};
int users = 0;

bool plays(std::string_view machine) {
  const char* chosen = std::getenv("STANDIN_NVML");
  return chosen != nullptr && chosen == machine;
}

struct Memory {
  unsigned int version;
  std::array<unsigned long long, 4> total_reserved_free_used;
};

struct Field {
  unsigned int id;
  unsigned int scope;
  std::array<long long, 2> times;
  int type;
  int status;
  unsigned long long value;
};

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

int nvmlDeviceGetMaxMigDeviceCount(const Gpu* gpu, unsigned int* count) {
  *count = gpu->number == 1 ? 7 : 0;
  return success;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const Gpu* /*gpu*/, unsigned int index, Gpu** found) {
  if (!plays("mig")) return not_supported;
  *found = &instance;
  return index == 2 ? success : not_found;
}

int nvmlDeviceGetUUID(const Gpu* gpu, char* uuid, unsigned int length) {
  std::snprintf(uuid, length, "%s-00000000-0000-0000-0000-%012x", gpu == &instance ? "MIG" : "GPU",
                gpu->number);
  return success;
}

int nvmlDeviceGetUtilizationRates(const Gpu* gpu, std::array<unsigned int, 2>* kernels_and_memory) {
  *kernels_and_memory = {gpu->utilization, 5};
  return plays("mig") && gpu->number != 2 ? not_supported : success;
}

/// What it calls used holds the driver's reserve.
int nvmlDeviceGetMemoryInfo(const Gpu* /*gpu*/, std::array<unsigned long long, 3>* total_free_used) {
  *total_free_used = {8000, 5000, 3000};
  return success;
}

int nvmlDeviceGetMemoryInfo_v2(const Gpu* gpu, Memory* memory) {
  if (plays("old")) return not_supported;
  memory->total_reserved_free_used = {8000, 400, 5000, gpu == &instance ? 700U : 2600U};
  return memory->version == (sizeof(Memory) | 2U << 24) ? success : version_mismatch;
}

/// It knows only the present power, an unsigned int. The call succeeds even if the field does not.
int nvmlDeviceGetFieldValues(const Gpu* gpu, int /*count*/, Field* field) {
  field->type = 1;
  field->value = 0xDEAD00000000 | 310'000;
  field->status = field->id == 186 && gpu->number == 1 && !plays("old") ? success : not_supported;
  return success;
}

/// The mean over the last second.
int nvmlDeviceGetPowerUsage(const Gpu* gpu, unsigned int* milliwatts) {
  *milliwatts = 250'500;
  return gpu->number == 1 ? success : not_supported;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(const Gpu* gpu, unsigned long long* reasons) {
  *reasons = gpu->clock_reasons;
  return gpu == &instance ? not_supported : success;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
