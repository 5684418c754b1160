// One rank of a data-parallel job, under the stand-in for CUPTI. It also plays the driver and NCCL. Like a
// rank under CUDA_VISIBLE_DEVICES, it calls its GPU number 0. Its argument names a fault.

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <span>
#include <string_view>

#include "probes/nvtx/payload_abi.h"
#include "tests/cuda_standin/cupti/control.h"
#include "tests/probes/cupti/script.h"

namespace {

using namespace scalescope;
using namespace scalescope::standin;

constexpr uint32_t compute_stream = 7;
constexpr uint32_t nccl_stream = 20;

void start_cuda() {
  const char* rank = std::getenv("RANK");
  DeviceInfo gpu{.name = "Stand-in GPU", .multiprocessors = 4};
  gpu.uuid.back() = rank != nullptr && *rank == '1' ? 2 : 1;
  set_devices({gpu});
  void* injected = dlopen(std::getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
  reinterpret_cast<int (*)()>(dlsym(injected, "InitializeInjection"))();
}

void all_reduce(uint64_t bytes) {
  static nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
  const std::array<uint64_t, 3> arguments{0xC0FFEE, bytes, 0};
  const nvtx::abi::PayloadData payload{(1 << 24) + 5, sizeof(arguments),
                                       std::as_bytes(std::span(arguments)).data()};
  const nvtxEventAttributes_t range{.payloadType = nvtx::abi::extended_payload,
                                    .reserved0 = 1,
                                    .payload = {std::bit_cast<uint64_t>(&payload)},
                                    .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                    .message = {"ncclAllReduce"}};
  nvtxDomainRangePushEx(domain, &range);
  const uint32_t launch = pretend_call("cuLaunchKernelEx");
  nvtxDomainRangePop(domain);
  pretend_work(launch, {.name = "ncclDevKernel_AllReduce", .stream = nccl_stream});
}

void run_step(uint64_t step) {
  using enum Ordering::Kind;
  nvtxRangePushA("step");
  pretend_call("cudaGetDevice");
  pretend_work(
      pretend_call("cudaMemcpyAsync"),
      {.kind = Work::Kind::copy, .stream = compute_stream, .bytes = 512, .to = {MemoryKind::device, 0}});
  const uint32_t graph = pretend_call("cudaGraphLaunch");
  for (const char* node : {"forward", "backward"})
    pretend_work(graph, {.name = node, .stream = compute_stream, .graph = 1});
  announce(Ordering{event_record, pretend_call("cudaEventRecord"), 0, compute_stream, 1, step + 1});
  announce(Ordering{stream_wait, pretend_call("cudaStreamWaitEvent"), 0, nccl_stream, 1, step + 1});
  all_reduce(4096);
  announce(Ordering{device_sync, pretend_call("cudaDeviceSynchronize")});
  nvtxRangePop();
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::string_view fault = words[1];
  set_cupti_faults({.subscribed_elsewhere = fault == "held",
                    .failing_function = fault == "refused" ? "cuptiActivityEnable" : "",
                    .dropped_every = fault == "dropped" ? 10 : 0,
                    .keeps_buffers = fault == "stolen"});
  start_cuda();
  if (fault == "late") {
    while (!cupti_traces_work()) usleep(1000);
  }
  for (uint64_t step = 0; step < 5; ++step) run_step(step);
}
