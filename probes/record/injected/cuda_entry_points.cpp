// What NVIDIA's libraries call, since CUDA_INJECTION64_PATH and NVTX_INJECTION64_PATH name this library.

#include <atomic>
#include <utility>

#include "probes/nvtx/listener.h"
#include "probes/record/injected/cupti_feed.h"
#include "probes/record/injected/guard.h"
#include "probes/record/injected/nccl_plugin.h"

namespace scalescope::record {

// NOLINTBEGIN(readability-identifier-naming)

/// The driver calls this from inside cuInit, so nothing here may call CUDA.
SCALESCOPE_ENTRY_POINT int InitializeInjection() {
  static std::atomic_flag called;
  if (!called.test_and_set()) with_recorder([](Recorder& recorder) { recorder.attach(make_cupti_feed); });
  return 1;
}

SCALESCOPE_ENTRY_POINT int InitializeInjectionNvtx2(void* get_export_table) {
  static constexpr nvtx::Sinks sinks{
      [](nvtx::HostSlice&& range) {
        with_recorder([&](Recorder& recorder) { recorder.add(std::move(range)); });
      },
      [](const nvtx::Communicator& made) { with_recorder([&](Recorder& recorder) { recorder.add(made); }); },
      [] { with_recorder([](Recorder& /*recorder*/) { offer_nccl_plugin(); }); }};
  return nvtx::listen(get_export_table, sinks) ? 1 : 0;
}

SCALESCOPE_ENTRY_POINT int InitializeInjectionNvtxExtension(void* module_info) {
  return nvtx::listen_to_extension(module_info) ? 1 : 0;
}

// NOLINTEND(readability-identifier-naming)

}  // namespace scalescope::record
