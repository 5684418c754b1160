#pragma once

// Builds CUPTI's records. Where the layout has changed, they take the version that cuptiGetVersion gives.

#include <cupti_activity.h>
#include <cupti_version.h>

#include <cstdint>
#include <cstring>
#include <vector>

#include "tests/cuda_standin/activity.h"

namespace scalescope::standin {

using RecordBytes = std::vector<uint8_t>;

template <class Record>
RecordBytes bytes_of(const Record& record) {
  RecordBytes bytes(sizeof(Record));
  std::memcpy(bytes.data(), &record, sizeof(Record));
  return bytes;
}

/// Each device has one context. They are numbered apart, so that mistaking one for the other shows.
constexpr uint32_t context_of(int device) {
  return 100 + static_cast<uint32_t>(device);
}

RecordBytes record_of(const Work& work, uint32_t version = CUPTI_API_VERSION);
RecordBytes record_of(const Ordering& ordering, uint32_t version = CUPTI_API_VERSION);
RecordBytes record_of(const ApiCall& call, CUpti_ActivityKind kind, CUpti_CallbackId id);
RecordBytes device_record(const DeviceInfo& device, bool visible);
RecordBytes context_record(int device);
RecordBytes external_record(CUpti_ExternalCorrelationKind kind, uint64_t id, uint32_t correlation);

CUpti_ActivityKind kind_of(const RecordBytes& record);
/// The bytes that a record of this kind takes; 0 for a kind that is never built here.
size_t record_size(CUpti_ActivityKind kind, uint32_t version);

}  // namespace scalescope::standin
