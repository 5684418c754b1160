#pragma once

#include <cstdint>
#include <string>

#include "trace/records.h"

namespace scalescope::nvtx {

/// What the kernels that are launched within one of NCCL's ranges exchange.
struct Message {
  int64_t bytes = -1;         // Of all calls in the range; -1 if it launches nothing that we know.
  uint64_t communicator = 0;  // The same on all its ranks; 0 if unknown.
  int32_t ranks = 0;          // 0 if unknown.
  int64_t sequence = -1;
  bool point_to_point = false;

  bool operator==(const Message&) const = default;
};

/// A finished stretch of one thread, on CLOCK_MONOTONIC.
struct HostSlice {
  int32_t thread = 0;  // As gettid() gives it.
  SliceKind kind = SliceKind::range;
  std::string name;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  Message message;
};

}  // namespace scalescope::nvtx
