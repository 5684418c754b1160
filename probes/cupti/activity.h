#pragma once

// CUPTI's records as plain structs. Times are CLOCK_MONOTONIC, and names live as long as their Decoder.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "trace/records.h"

namespace scalescope::cupti {

/// A stream's number is unique only within its context.
struct StreamKey {
  uint32_t context = 0;
  uint32_t stream = 0;

  auto operator<=>(const StreamKey&) const = default;
};

/// A kernel, a collective, a copy or a memset.
struct Work {
  SliceKind kind = SliceKind::kernel;
  std::string_view name;
  int32_t device = 0;
  StreamKey stream;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  uint32_t correlation = 0;
  uint32_t runtime_correlation = 0;  // A copy may name the runtime's call apart from the driver's.
  uint32_t blocks = 0;
  SliceDetail detail;
};

/// A call into the runtime or the driver.
struct ApiCall {
  std::string_view name;
  uint32_t thread = 0;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  uint32_t correlation = 0;
};

/// What the call with this correlation did to order work. Only the context of a device_sync is valid.
struct Ordering {
  SyncKind kind = SyncKind::record_event;
  uint32_t correlation = 0;
  StreamKey stream;
  uint64_t event = 0;
};

/// Records in no particular order. One may refer to another in a later batch.
struct Batch {
  std::vector<Work> work;
  std::vector<ApiCall> calls;
  std::vector<Ordering> orderings;
  std::vector<Device> devices;
  std::vector<std::pair<uint32_t, int32_t>> context_devices;
  std::vector<std::pair<uint32_t, uint64_t>> external_ids;  // By correlation.
  int64_t lost = 0;                                         // Records that were dropped or have no times.
  std::string failure;                                      // Why tracing broke down, if it did.
};

}  // namespace scalescope::cupti
