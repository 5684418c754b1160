#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_result.h>
#include <cupti_version.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace scalescope::cupti {

/// The functions of one libcupti, which is never unloaded. Nothing links to it: PyTorch brings its own
/// copy, and `import torch` fails if another of the same name got there first.
struct Library {
  /// Throws Unavailable if the file cannot be loaded or is too old.
  static Library open(const std::string& path);
  /// The process's library: $SCALESCOPE_CUPTI, or one that is loaded already, or the one that belongs to
  /// the loaded CUDA runtime, or the system's, or the one that we were built with. Throws Unavailable.
  static const Library& get();

  /// Throws Unavailable unless `result` is a success.
  void check(CUptiResult result, std::string_view call) const;

  /// Of the loaded library, which decides the layout of records: 26 is CUDA 12.8, 130000 is 13.0.
  uint32_t version = 0;

  decltype(&cuptiGetResultString) get_result_string = nullptr;
  decltype(&cuptiGetCallbackName) get_callback_name = nullptr;
  decltype(&cuptiSubscribe) subscribe = nullptr;
  decltype(&cuptiUnsubscribe) unsubscribe = nullptr;
  decltype(&cuptiEnableDomain) enable_domain = nullptr;
  decltype(&cuptiEnableCallback) enable_callback = nullptr;
  decltype(&cuptiSetThreadIdType) set_thread_id_type = nullptr;
  decltype(&cuptiGetStreamIdEx) get_stream_id = nullptr;
  decltype(&cuptiActivityRegisterTimestampCallback) register_clock = nullptr;
  decltype(&cuptiActivityRegisterCallbacks) register_buffers = nullptr;
  decltype(&cuptiActivityEnable) enable = nullptr;
  decltype(&cuptiActivityDisable) disable = nullptr;
  decltype(&cuptiActivityFlushAll) flush_all = nullptr;
  decltype(&cuptiActivityGetNextRecord) get_next_record = nullptr;
  decltype(&cuptiActivityGetNumDroppedRecords) get_dropped = nullptr;
  decltype(&cuptiActivityPushExternalCorrelationId) push_external_id = nullptr;
  decltype(&cuptiActivityPopExternalCorrelationId) pop_external_id = nullptr;
  // Null in older versions:
  decltype(&cuptiActivityEnableRuntimeApi) enable_runtime_call = nullptr;
  decltype(&cuptiActivityEnableDriverApi) enable_driver_call = nullptr;
  decltype(&cuptiActivityEnableAllSyncRecords) enable_all_sync_records = nullptr;
};

/// PyTorch's profiler uses the other two.
inline constexpr CUpti_ExternalCorrelationKind external_kind = CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM2;

}  // namespace scalescope::cupti
