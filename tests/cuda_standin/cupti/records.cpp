#include "tests/cuda_standin/cupti/records.h"

#include <algorithm>

#include "tests/cuda_standin/cupti/control.h"

namespace scalescope::standin {
namespace {

/// Layouts only grow at their ends. So a record of another version is one of ours, cut or padded to its size.
RecordBytes in_layout_of(uint32_t version, RecordBytes record) {
  record.resize(record_size(kind_of(record), version));
  return record;
}

template <class Record>
Record placed(CUpti_ActivityKind kind, const Work& work) {
  Record record{};
  record.kind = kind;
  record.start = static_cast<uint64_t>(work.start_ns);
  record.end = static_cast<uint64_t>(work.end_ns);
  record.deviceId = static_cast<uint32_t>(work.device);
  record.contextId = context_of(work.device);
  record.streamId = work.stream;
  record.correlationId = work.correlation;
  record.graphId = work.graph;
  if constexpr (requires { record.bytes; }) record.bytes = static_cast<uint64_t>(work.bytes);
  return record;
}

uint8_t memory_kind_of(const Location& location) {
  if (location.kind == MemoryKind::device) return CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  return location.kind == MemoryKind::pinned ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED
                                             : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
}

template <class Record>
Record copy_between(CUpti_ActivityKind kind, CUpti_ActivityMemcpyKind direction, const Work& work) {
  auto record = placed<Record>(kind, work);
  record.copyKind = direction;
  record.srcKind = memory_kind_of(work.from);
  record.dstKind = memory_kind_of(work.to);
  return record;
}

RecordBytes copy_record(const Work& work) {
  const bool from_device = work.from.kind == MemoryKind::device;
  const bool to_device = work.to.kind == MemoryKind::device;
  if (from_device && to_device && work.from.device != work.to.device) {
    auto record = copy_between<CUpti_ActivityMemcpyPtoP4>(CUPTI_ACTIVITY_KIND_MEMCPY2,
                                                          CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, work);
    record.srcDeviceId = static_cast<uint32_t>(work.from.device);
    record.dstDeviceId = static_cast<uint32_t>(work.to.device);
    return bytes_of(record);
  }
  const auto outward = to_device ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOD : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
  const auto inward = to_device ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : CUPTI_ACTIVITY_MEMCPY_KIND_HTOH;
  return bytes_of(
      copy_between<CUpti_ActivityMemcpy6>(CUPTI_ACTIVITY_KIND_MEMCPY, from_device ? outward : inward, work));
}

CUpti_ActivitySynchronizationType type_of(Ordering::Kind kind) {
  switch (kind) {
    case Ordering::Kind::stream_wait: return CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT;
    case Ordering::Kind::event_sync: return CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE;
    case Ordering::Kind::stream_sync: return CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE;
    default: return CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE;
  }
}

template <class Id>
Id or_invalid(Id id) {
  return id == 0 ? CUPTI_SYNCHRONIZATION_INVALID_VALUE : id;
}

RecordBytes work_record(const Work& work) {
  if (work.kind == Work::Kind::copy) return copy_record(work);
  if (work.kind == Work::Kind::memset)
    return bytes_of(placed<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, work));
  auto kernel = placed<CUpti_ActivityKernel9>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, work);
  kernel.name = work.name;
  kernel.gridX = static_cast<int32_t>(work.blocks);
  kernel.gridY = kernel.gridZ = 1;
  return bytes_of(kernel);
}

RecordBytes ordering_record(const Ordering& ordering) {
  if (ordering.kind == Ordering::Kind::event_record) {
    return bytes_of(CUpti_ActivityCudaEvent2{.kind = CUPTI_ACTIVITY_KIND_CUDA_EVENT,
                                             .correlationId = ordering.correlation,
                                             .contextId = context_of(ordering.device),
                                             .streamId = ordering.stream,
                                             .eventId = ordering.event,
                                             .deviceId = static_cast<uint32_t>(ordering.device),
                                             .cudaEventSyncId = ordering.record});
  }
  return bytes_of(CUpti_ActivitySynchronization2{
      .kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
      .type = type_of(ordering.kind),
      .start = static_cast<uint64_t>(ordering.start_ns),
      .end = static_cast<uint64_t>(ordering.end_ns),
      .correlationId = ordering.correlation,
      .contextId = context_of(ordering.device),
      .streamId = or_invalid(ordering.stream),
      .cudaEventId = or_invalid(ordering.event),
      .cudaEventSyncId = or_invalid(ordering.record),
      .returnValue = static_cast<uint32_t>(ordering.not_ready ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS)});
}

}  // namespace

RecordBytes record_of(const Work& work, uint32_t version) {
  return in_layout_of(version, work_record(work));
}

RecordBytes record_of(const Ordering& ordering, uint32_t version) {
  return in_layout_of(version, ordering_record(ordering));
}

RecordBytes record_of(const ApiCall& call, CUpti_ActivityKind kind, CUpti_CallbackId id) {
  return bytes_of(CUpti_ActivityAPI{.kind = kind,
                                    .cbid = id,
                                    .start = static_cast<uint64_t>(call.start_ns),
                                    .end = static_cast<uint64_t>(call.end_ns),
                                    .threadId = call.thread,
                                    .correlationId = call.correlation,
                                    .returnValue = call.failed ? 1U : 0U});
}

RecordBytes device_record(const DeviceInfo& device, bool visible) {
  CUpti_ActivityDevice5 record{.kind = CUPTI_ACTIVITY_KIND_DEVICE,
                               .globalMemorySize = static_cast<uint64_t>(device.memory_bytes),
                               .numMultiprocessors = static_cast<uint32_t>(device.multiprocessors),
                               .id = static_cast<uint32_t>(device.ordinal),
                               .name = device.name,
                               .isCudaVisible = static_cast<uint8_t>(visible)};
  std::ranges::copy(device.uuid, record.uuid.bytes);
  return bytes_of(record);
}

RecordBytes context_record(int device) {
  return bytes_of(CUpti_ActivityContext3{.kind = CUPTI_ACTIVITY_KIND_CONTEXT,
                                         .contextId = context_of(device),
                                         .deviceId = static_cast<uint32_t>(device)});
}

RecordBytes external_record(CUpti_ExternalCorrelationKind kind, uint64_t id, uint32_t correlation) {
  return bytes_of(
      CUpti_ActivityExternalCorrelation{CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, kind, id, correlation});
}

CUpti_ActivityKind kind_of(const RecordBytes& record) {
  CUpti_ActivityKind kind{};
  std::memcpy(&kind, record.data(), sizeof(kind));
  return kind;
}

size_t record_size(CUpti_ActivityKind kind, uint32_t version) {
  constexpr size_t kernel10_bytes = 216;  // The headers of CUDA 12 do not have it.
  const bool early = version < cupti_12_8;
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return version < 130000 ? sizeof(CUpti_ActivityKernel9) : kernel10_bytes;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return early ? sizeof(CUpti_ActivityMemcpy5) : sizeof(CUpti_ActivityMemcpy6);
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return sizeof(CUpti_ActivityMemcpyPtoP4);
    case CUPTI_ACTIVITY_KIND_MEMSET: return sizeof(CUpti_ActivityMemset4);
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER: return sizeof(CUpti_ActivityAPI);
    case CUPTI_ACTIVITY_KIND_CUDA_EVENT:
      return early ? sizeof(CUpti_ActivityCudaEvent) : sizeof(CUpti_ActivityCudaEvent2);
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return early ? sizeof(CUpti_ActivitySynchronization) : sizeof(CUpti_ActivitySynchronization2);
    case CUPTI_ACTIVITY_KIND_DEVICE: return sizeof(CUpti_ActivityDevice5);
    case CUPTI_ACTIVITY_KIND_CONTEXT: return sizeof(CUpti_ActivityContext3);
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION: return sizeof(CUpti_ActivityExternalCorrelation);
    default: return 0;
  }
}

}  // namespace scalescope::standin
