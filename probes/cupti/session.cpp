#include "probes/cupti/session.h"

#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>

#include <array>
#include <thread>
#include <utility>

#include "probes/cupti/buffers.h"
#include "probes/host/host_probe.h"

namespace scalescope::cupti {
namespace {

// Frameworks make these by the thousand in a step, or poll with them. They launch nothing and never block.
constexpr std::array trivial_runtime_calls{
    CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020,
    CUPTI_RUNTIME_TRACE_CBID_cudaSetDevice_v3020,
    CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020,
    CUPTI_RUNTIME_TRACE_CBID_cudaPeekAtLastError_v3020,
    CUPTI_RUNTIME_TRACE_CBID_cudaDeviceGetAttribute_v5000,
    CUPTI_RUNTIME_TRACE_CBID_cudaStreamIsCapturing_v10000,
    CUPTI_RUNTIME_TRACE_CBID_cudaThreadExchangeStreamCaptureMode_v10010,
    CUPTI_RUNTIME_TRACE_CBID_cudaEventQuery_v3020,
};
constexpr std::array trivial_driver_calls{
    CUPTI_DRIVER_TRACE_CBID_cuCtxGetCurrent,
    CUPTI_DRIVER_TRACE_CBID_cuDeviceGetAttribute,
    CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxGetState,
    CUPTI_DRIVER_TRACE_CBID_cuKernelGetAttribute,
    CUPTI_DRIVER_TRACE_CBID_cuPointerGetAttribute,
    CUPTI_DRIVER_TRACE_CBID_cuGetProcAddress_v2,
};

uint64_t CUPTIAPI read_clock() {
  return static_cast<uint64_t>(monotonic_ns());
}

void CUPTIAPI on_buffer_request(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = Buffers::get().lend();
  *size = *buffer == nullptr ? 0 : Buffers::buffer_bytes;
  *max_records = 0;
}

void CUPTIAPI on_buffer_filled(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                               size_t valid_bytes) {
  Buffers::get().take_back(buffer, valid_bytes);
}

void CUPTIAPI on_callback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void* data) {
  if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR) {
    Buffers::get().fail(static_cast<const CUpti_StateData*>(data)->notification.message);
  } else if (domain == CUPTI_CB_DOMAIN_RUNTIME_API &&
             static_cast<const CUpti_CallbackData*>(data)->callbackSite == CUPTI_API_ENTER) {
    Library::get().flush_all(0);  // cudaDeviceReset is about to destroy the times that are on the device.
  }
}

}  // namespace

Session::Session() : library_(Library::get()), decoder_(library_), lent_before_(Buffers::get().lent_count()) {
  library_.check(library_.subscribe(&subscriber_, on_callback, nullptr), "cuptiSubscribe");
  try {
    prepare();
  } catch (...) {
    release();
    throw;
  }
}

Session::~Session() {
  release();
}

void Session::prepare() {
  // Once in a process: after a second registration, some kernels are timed on another clock.
  static bool clock_registered = false;
  if (!clock_registered) {
    library_.check(library_.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM), "cuptiSetThreadIdType");
    library_.check(library_.register_clock(read_clock), "cuptiActivityRegisterTimestampCallback");
    clock_registered = true;
  }
  Buffers::get().take_delivery();
  library_.check(library_.register_buffers(on_buffer_request, on_buffer_filled),
                 "cuptiActivityRegisterCallbacks");
  // Tracing works without these two, and early versions of 12 lack the first.
  library_.enable_domain(1, subscriber_, CUPTI_CB_DOMAIN_STATE);
  library_.enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_RUNTIME_API,
                           CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020);
}

void Session::enable(Records records) {
  switch (records) {
    case Records::devices: return enable_kinds({CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONTEXT});
    case Records::work:
      // Calls come first, so that no work is without its launch. NCCL and Triton launch through the driver.
      enable_kinds({CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER});
      mute_trivial_calls();
      // The plain KERNEL kind would run kernels one at a time.
      return enable_kinds({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                           CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET});
    case Records::external_ids: return enable_kinds({CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION});
    case Records::blocking_calls:
      enable_kinds({CUPTI_ACTIVITY_KIND_SYNCHRONIZATION});
      if (library_.enable_all_sync_records != nullptr) library_.enable_all_sync_records(0);
      return;
    case Records::events: return enable_kinds({CUPTI_ACTIVITY_KIND_CUDA_EVENT});
  }
}

void Session::enable_kinds(std::initializer_list<CUpti_ActivityKind> kinds) {
  for (const CUpti_ActivityKind kind : kinds) {
    library_.check(library_.enable(kind), "cuptiActivityEnable");
    enabled_.push_back(kind);
  }
}

/// A refusal only makes the trace larger.
void Session::mute_trivial_calls() const {
  if (library_.enable_runtime_call == nullptr || library_.enable_driver_call == nullptr) return;
  for (const CUpti_CallbackId id : trivial_runtime_calls) library_.enable_runtime_call(id, 0);
  for (const CUpti_CallbackId id : trivial_driver_calls) library_.enable_driver_call(id, 0);
}

Batch Session::collect() {
  library_.flush_all(0);  // If it fails, the buffers wait for the forced flush.
  return decode_delivery();
}

Batch Session::finish(std::chrono::milliseconds patience) {
  disable_all();
  const auto outstanding = [&] { return Buffers::get().lent_count() > lent_before_; };
  // Synchronizing the devices instead would hang behind a collective whose peer has died.
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (library_.flush_all(0) == CUPTI_SUCCESS && outstanding() &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  library_.flush_all(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);

  Batch batch = decode_delivery();
  if (outstanding() && batch.failure.empty()) {
    batch.failure =
        "CUPTI did not hand back its records; another tool, such as torch.profiler, may have them";
    ++batch.lost;
  }
  release();
  return batch;
}

Batch Session::decode_delivery() {
  Buffers::Delivery delivery = Buffers::get().take_delivery();
  Batch batch{.lost = delivery.discarded, .failure = std::move(delivery.failure)};
  if (!batch.failure.empty()) ++batch.lost;
  for (Buffers::Filled& filled : delivery.filled) {
    decoder_.decode({filled.memory.get(), filled.valid_bytes}, batch);
    Buffers::get().recycle(std::move(filled.memory));
  }
  if (size_t dropped = 0; library_.get_dropped(nullptr, 0, &dropped) == CUPTI_SUCCESS)
    batch.lost += static_cast<int64_t>(dropped);
  return batch;
}

void Session::disable_all() noexcept {
  for (; !enabled_.empty(); enabled_.pop_back()) library_.disable(enabled_.back());
}

/// cuptiFinalize would also remove the hooks, but is safe only while no thread is in CUDA.
void Session::release() noexcept {
  if (subscriber_ == nullptr) return;
  if (!enabled_.empty()) {
    disable_all();
    library_.flush_all(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  }
  library_.unsubscribe(std::exchange(subscriber_, nullptr));
}

}  // namespace scalescope::cupti
