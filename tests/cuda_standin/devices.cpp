// The runtime's functions for devices, errors and memory.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>

#include "tests/cuda_standin/machine.h"

namespace scalescope::standin {
namespace {

/// As a float it is NaN, and as an integer -1.
constexpr auto poison = std::byte{0xFF};
constexpr size_t guard_bytes = 256;

void require_gpu(const Machine& machine, int gpu) {
  require(gpu >= 0 && gpu < machine.setup.gpus, "the GPU must exist");
}

void* allocate(Machine& machine, size_t bytes, Location location) {
  require(!this_thread().capturing, "a thread must not allocate while it captures");
  require(bytes > 0, "an allocation must not be empty");
  const Setup& setup = machine.setup;
  const bool limited = location.kind == MemoryKind::device && setup.allocation_limit >= 0;
  int64_t& used = machine.used_bytes[location.device];
  if (std::cmp_greater(bytes, (limited ? setup.allocation_limit : setup.memory_bytes) - used))
    throw Failure{cudaErrorMemoryAllocation};
  auto* memory = static_cast<std::byte*>(std::aligned_alloc(256, (bytes + guard_bytes + 255) / 256 * 256));
  std::fill_n(memory, bytes + guard_bytes, poison);
  machine.allocations[memory] = {location, bytes};
  used += static_cast<int64_t>(bytes);
  ++machine.objects;
  return memory;
}

void release(Machine& machine, void* address, MemoryKind kind) {
  auto* memory = static_cast<std::byte*>(address);
  const auto found = machine.allocations.find(memory);
  require(found != machine.allocations.end() && found->second.location.kind == kind,
          "the memory must be of this kind");
  const auto [location, bytes] = found->second;
  machine.used_bytes[location.device] -= static_cast<int64_t>(bytes);
  machine.allocations.erase(found);
  --machine.objects;
  require(std::ranges::count(std::span(memory + bytes, guard_bytes), poison) == guard_bytes,
          "nothing may be written past an allocation");
  std::free(memory);
}

void submit_copy(Call& call, Stream& stream, void* to, const void* from, size_t bytes) {
  Machine& machine = call.machine;
  const Work work{.kind = Work::Kind::copy,
                  .bytes = static_cast<int64_t>(bytes),
                  .from = machine.locate(from, bytes),
                  .to = machine.locate(to, bytes)};
  const bool pageable = work.from.kind == MemoryKind::pageable || work.to.kind == MemoryKind::pageable;
  require(!pageable || !stream.capture, "a graph must not copy pageable memory");
  std::vector<Work> pieces{work};
  const bool between_gpus =
      work.from.device >= 0 && work.to.device >= 0 && work.from.device != work.to.device;
  if (between_gpus && !machine.peers.contains({work.from.device, work.to.device})) {
    ++machine.calls["copy through the host"];
    pieces.push_back(work);
    pieces.front().to = pieces.back().from = {MemoryKind::pinned};
  }
  machine.submit(stream, [=, &machine](Stream& on) {
    for (const Work& piece : pieces) machine.push(on, {[=] { std::memcpy(to, from, bytes); }, piece});
  });
  if (pageable) call.block_until([&] { return stream.queue.empty(); });
}

}  // namespace

extern "C" {

cudaError_t cudaGetLastError() {
  return std::exchange(this_thread().last_error, cudaSuccess);
}

const char* cudaGetErrorName(cudaError_t error) {
  return error == cudaErrorLaunchFailure ? "cudaErrorLaunchFailure" : "cudaError";
}

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaErrorLaunchFailure) return "unspecified launch failure";
  return error == cudaErrorInvalidValue ? "the stand-in refused the call" : "an injected error";
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return runtime_call(__func__, [&](Call& call) {
    if (call.machine.setup.gpus == 0) throw Failure{cudaErrorNoDevice};
    *count = call.machine.setup.gpus;
  });
}

cudaError_t cudaGetDevice(int* gpu) {
  *gpu = this_thread().gpu;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int gpu) {
  const auto body = [&](Call& call) {
    require_gpu(call.machine, gpu);
    this_thread().gpu = gpu;
  };
  return runtime_call(__func__, body, true);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int gpu) {
  return runtime_call(__func__, [&](Call& call) {
    require_gpu(call.machine, gpu);
    const DeviceInfo device = devices()[gpu];
    *properties = {};
    std::copy_n(device.name, std::strlen(device.name), properties->name);
    std::ranges::copy(device.uuid, properties->uuid.bytes);
    properties->major = call.machine.setup.capability / 10;
    properties->minor = call.machine.setup.capability % 10;
    properties->multiProcessorCount = device.multiprocessors;
    properties->totalGlobalMem = device.memory_bytes;
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* possible, int gpu, int peer) {
  return runtime_call(__func__, [&](Call& call) {
    require_gpu(call.machine, gpu);
    require_gpu(call.machine, peer);
    *possible = call.machine.setup.peer_access && gpu != peer;
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return runtime_call(__func__, [&](Call& call) {
    require(call.machine.setup.peer_access && peer != this_thread().gpu && flags == 0,
            "peer access must be possible");
    if (!call.machine.peers.emplace(this_thread().gpu, peer).second)
      throw Failure{cudaErrorPeerAccessAlreadyEnabled};
  });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return runtime_call(__func__, [&](Call& call) {
    *total = call.machine.setup.memory_bytes;
    *free = *total - call.machine.used_bytes[this_thread().gpu];
  });
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return runtime_call(__func__, [&](Call& call) {
    *memory = allocate(call.machine, bytes, {MemoryKind::device, this_thread().gpu});
  });
}

cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned flags) {
  return runtime_call(__func__, [&](Call& call) {
    require((flags & cudaHostAllocPortable) != 0, "pinned memory must be portable");
    *memory = allocate(call.machine, bytes, {MemoryKind::pinned});
  });
}

cudaError_t cudaFree(void* memory) {
  return runtime_call(__func__, [&](Call& call) { release(call.machine, memory, MemoryKind::device); }, true);
}

cudaError_t cudaFreeHost(void* memory) {
  return runtime_call(__func__, [&](Call& call) { release(call.machine, memory, MemoryKind::pinned); }, true);
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream) {
  return runtime_call(__func__, [&](Call& call) {
    Machine& machine = call.machine;
    machine.require_on_gpu(memory, bytes);
    const Work work{.kind = Work::Kind::memset,
                    .bytes = static_cast<int64_t>(bytes),
                    .to = machine.locate(memory, bytes)};
    machine.submit(machine.stream(stream), [=, &machine](Stream& on) {
      machine.push(on, {[=] { std::memset(memory, value, bytes); }, work});
    });
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return runtime_call(__func__, [&](Call& call) {
    for (const void* end : {static_cast<const void*>(to), from}) {
      if (kind == cudaMemcpyDeviceToDevice || call.machine.locate(end, bytes).kind == MemoryKind::device)
        call.machine.require_on_gpu(end, bytes);
    }
    submit_copy(call, call.machine.stream(stream), to, from, bytes);
  });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_gpu, const void* from, int from_gpu, size_t bytes,
                                cudaStream_t stream) {
  return runtime_call(__func__, [&](Call& call) {
    require(call.machine.locate(to, bytes).device == to_gpu &&
                call.machine.locate(from, bytes).device == from_gpu,
            "each end must be on the GPU that is named for it");
    submit_copy(call, call.machine.stream(stream), to, from, bytes);
  });
}

}  // extern "C"
}  // namespace scalescope::standin
