#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_result.h>
#include <cupti_version.h>

#include <mutex>
#include <string_view>
#include <utility>

#include "tests/cuda_standin/cupti/tracer.h"

using scalescope::monotonic_ns;
using scalescope::standin::cupti_12_4;
using scalescope::standin::cupti_12_8;
using scalescope::standin::Tracer;

namespace {

/// Runs the body of a function that only the subscriber may call.
template <class Body>
CUptiResult as_subscriber(std::string_view function, const Body& body) {
  Tracer& tracer = Tracer::get();
  const std::scoped_lock lock(tracer.mutex);
  if (tracer.subscriber == nullptr) return CUPTI_ERROR_NOT_INITIALIZED;
  if (tracer.faults.failing_function == function) return CUPTI_ERROR_UNKNOWN;
  return body(tracer) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

CUptiResult select_call(std::string_view function, CUpti_ActivityKind kind, CUpti_CallbackId id, uint8_t on) {
  return as_subscriber(function, [&](Tracer& tracer) {
    // 12.4 lacks these functions altogether.
    return tracer.version() > cupti_12_4 && on == 0 && tracer.muted.emplace(kind, id).second;
  });
}

CUptiResult enable_kind(std::string_view function, CUpti_ActivityKind kind, bool dump) {
  bool compatible = true;
  const CUptiResult result = as_subscriber(function, [&](Tracer& tracer) {
    return tracer.request != nullptr && (compatible = tracer.enable(kind, dump));
  });
  return compatible ? result : CUPTI_ERROR_NOT_COMPATIBLE;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
CUptiResult cuptiGetVersion(uint32_t* version) {
  const std::scoped_lock lock(Tracer::get().mutex);
  *version = Tracer::get().version();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* time) {
  const std::scoped_lock lock(Tracer::get().mutex);
  *time = static_cast<uint64_t>(Tracer::get().clock.of_host(monotonic_ns()));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  *text = result == CUPTI_ERROR_UNKNOWN ? "CUPTI_ERROR_UNKNOWN" : "an error of the stand-in";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  const std::scoped_lock lock(Tracer::get().mutex);
  *name = Tracer::get().call_name(domain, id);
  return *name == nullptr ? CUPTI_ERROR_INVALID_PARAMETER : CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data) {
  Tracer& tracer = Tracer::get();
  scalescope::standin::set_listener(&tracer);
  const std::scoped_lock lock(tracer.mutex);
  if (tracer.faults.failing_function == __func__) return CUPTI_ERROR_UNKNOWN;
  if (tracer.subscriber != nullptr || tracer.faults.subscribed_elsewhere)
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  tracer.subscriber = callback;
  tracer.state.subscribed = true;
  tracer.subscriber_data = data;
  *handle = reinterpret_cast<CUpti_SubscriberHandle>(&tracer);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*handle*/) {
  return as_subscriber(__func__, [](Tracer& tracer) {
    tracer.subscriber = nullptr;
    tracer.hears_state = tracer.state.subscribed = false;
    return tracer.enabled.empty();
  });
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle /*handle*/, CUpti_CallbackDomain domain) {
  return as_subscriber(__func__, [&](Tracer& tracer) {
    return tracer.hears_state = on != 0 && domain == CUPTI_CB_DOMAIN_STATE;
  });
}

CUptiResult cuptiEnableCallback(uint32_t /*on*/, CUpti_SubscriberHandle /*handle*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId /*id*/) {
  return as_subscriber(__func__, [&](Tracer&) { return domain == CUPTI_CB_DOMAIN_RUNTIME_API; });
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  return as_subscriber(__func__, [&](Tracer& tracer) {
    tracer.state.system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return tracer.enabled.empty();
  });
}

CUptiResult cuptiGetThreadIdType(CUpti_ActivityThreadIdType* type) {
  return as_subscriber(__func__, [&](Tracer& tracer) {
    *type = tracer.state.system_thread_ids ? CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM
                                           : CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
    return true;
  });
}

CUptiResult cuptiGetStreamIdEx(CUcontext /*context*/, CUstream stream, uint8_t /*per_thread*/, uint32_t* id) {
  return as_subscriber(__func__, [&](Tracer&) {
    *id =
        stream == nullptr ? 0 : reinterpret_cast<const scalescope::standin::NumberedStream*>(stream)->number;
    return *id != 0;
  });
}

/// It keeps the first clock that it is given, and says nothing of that to a later client.
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  return as_subscriber(__func__, [&](Tracer& tracer) {
    if (std::exchange(tracer.state.has_clock, true)) return true;
    tracer.clock.client_offset_ns = static_cast<int64_t>(clock()) - monotonic_ns();
    tracer.clock.devices_keep_wall_clock =
        tracer.faults.late_clock_misses_work && !scalescope::standin::devices().empty();
    return tracer.enabled.empty();
  });
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return as_subscriber(__func__, [&](Tracer& tracer) {
    tracer.request = request;
    tracer.complete = complete;
    return true;
  });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return enable_kind(__func__, kind, false);
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind) {
  return enable_kind(__func__, kind, true);
}

CUptiResult cuptiActivityEnableAllSyncRecords(uint8_t on) {
  return as_subscriber(__func__, [&](Tracer& tracer) {
    if (tracer.version() >= cupti_12_8) tracer.state.all_sync_records = on != 0;
    return tracer.version() >= cupti_12_8;
  });
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  return as_subscriber(__func__, [&](Tracer& tracer) { return tracer.disable(kind); });
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t on) {
  return select_call(__func__, CUPTI_ACTIVITY_KIND_RUNTIME, id, on);
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t on) {
  return select_call(__func__, CUPTI_ACTIVITY_KIND_DRIVER, id, on);
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  return as_subscriber(__func__, [&](Tracer& tracer) {
    tracer.flush(flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return true;
  });
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t valid_bytes, CUpti_Activity** record) {
  uint8_t* next = buffer;
  if (*record != nullptr)
    next = reinterpret_cast<uint8_t*>(*record) +
           scalescope::standin::record_size((*record)->kind, Tracer::get().version());
  if (next >= buffer + valid_bytes) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return (*record)->kind == CUPTI_ACTIVITY_KIND_INVALID ? CUPTI_ERROR_INVALID_KIND : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t /*stream*/, size_t* dropped) {
  return as_subscriber(__func__, [&](Tracer& tracer) {
    *dropped = std::exchange(tracer.dropped, 0);
    return context == nullptr;
  });
}

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t id) {
  Tracer::external_ids(kind).push_back(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t* id) {
  std::vector<uint64_t>& ids = Tracer::external_ids(kind);
  if (ids.empty()) return CUPTI_ERROR_QUEUE_EMPTY;
  *id = ids.back();
  ids.pop_back();
  return CUPTI_SUCCESS;
}
// NOLINTEND(readability-identifier-naming)
