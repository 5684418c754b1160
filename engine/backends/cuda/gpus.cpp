#include "engine/backends/cuda/gpus.h"

#include <cudnn.h>
#include <fmt/format.h>
#include <nccl.h>

#include <algorithm>

#include "engine/backends/cuda/handles.h"
#include "engine/backends/cuda/kernels/kernels.h"
#include "engine/backends/cuda/status.h"
#include "probes/nvml/uuid.h"
#include "support/error.h"

namespace scalescope::engine::cuda {
namespace {

constexpr int oldest_capability = 60;
constexpr int turing = 75;
constexpr size_t first_cudnn_without_volta = 91100;

std::string cuda_version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

int count_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0) throw RunError("no NVIDIA driver is loaded");
    throw RunError(
        fmt::format("the driver supports CUDA {} and this build uses {}; update the driver, or "
                    "rebuild with ./dev build",
                    cuda_version_text(driver), cuda_version_text(CUDART_VERSION)));
  }
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0))
    throw RunError("the driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  check(status, "cudaGetDeviceCount");
  return count;
}

Gpu describe_gpu(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "cudaGetDeviceProperties");
  return {ordinal,
          properties.name,
          nvml::format_uuid(properties.uuid.bytes),
          properties.major * 10 + properties.minor,
          properties.multiProcessorCount,
          static_cast<int64_t>(properties.totalGlobalMem),
          fmt::format("{:04x}:{:02x}:{:02x}.0", properties.pciDomainID, properties.pciBusID,
                      properties.pciDeviceID)};
}

/// Only a launch tells whether this build has code for the GPU, and whether another program holds it.
void require_working(const Gpu& gpu) try {
  if (gpu.capability < oldest_capability) throw RunError("it is older than Pascal");
  if (gpu.capability < turing && (CUDART_VERSION >= 13000 || cudnnGetVersion() >= first_cudnn_without_volta))
    throw RunError("Pascal and Volta need CUDA 12 and a cuDNN before 9.11, which ./dev build installs");
  const OwnedStream stream = make_stream(gpu.ordinal);
  const DeviceMemory value = allocate_on_gpu(gpu.ordinal, sizeof(float), "a first kernel");
  fill({stream.get()}, 0, reinterpret_cast<float*>(value.get()), 1);
  check(cudaStreamSynchronize(stream.get()), "a first kernel");
} catch (const RunError& error) {
  throw RunError(fmt::format("GPU {} ({}) cannot be used: {}; CUDA_VISIBLE_DEVICES can leave it out",
                             gpu.ordinal, gpu.name, error.what()));
}

}  // namespace

int64_t Gpu::workspace_limit() const {
  return std::min(memory_bytes / 16, int64_t{1} << 30);
}

int64_t Gpu::free_bytes() const {
  use_gpu(ordinal);
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return std::max<int64_t>(1, static_cast<int64_t>(free) - workspace_limit());
}

std::vector<Gpu> find_gpus(std::optional<int> local_rank) try {
  const int count = count_gpus();
  std::vector<Gpu> gpus;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    // A launcher may show each rank all GPUs or only its own.
    if (local_rank && *local_rank % count != ordinal) continue;
    require_working(gpus.emplace_back(describe_gpu(ordinal)));
  }
  return gpus;
} catch (const RunError& error) {
  throw InputError(error.what());
}

std::vector<BackendFacts::Version> library_versions() {
  const auto dotted = [](size_t version) {
    return fmt::format("{}.{}.{}", version / 10'000, version / 100 % 100, version % 100);
  };
  int driver = 0;
  int nccl = 0;
  cudaDriverGetVersion(&driver);
  ncclGetVersion(&nccl);
  return {{"driver's CUDA", cuda_version_text(driver)},
          {"CUDA runtime", cuda_version_text(CUDART_VERSION)},
          {"cuDNN", dotted(cudnnGetVersion())},
          {"NCCL", dotted(nccl)}};
}

bool can_access_peer(int gpu, int peer) {
  int possible = 0;
  check(cudaDeviceCanAccessPeer(&possible, gpu, peer), "cudaDeviceCanAccessPeer");
  return possible != 0;
}

void try_peer_access(int gpu, int peer) {
  if (!can_access_peer(gpu, peer)) return;
  use_gpu(gpu);
  const cudaError_t status = cudaDeviceEnablePeerAccess(peer, 0);
  if (status == cudaErrorPeerAccessAlreadyEnabled || status == cudaErrorTooManyPeers) {
    cudaGetLastError();
  } else {
    check(status, "cudaDeviceEnablePeerAccess");
  }
}

}  // namespace scalescope::engine::cuda
