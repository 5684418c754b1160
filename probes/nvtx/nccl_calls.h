#pragma once

// Reads NCCL's NVTX payloads, because a kernel's name tells neither its size nor its communicator.

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>

#include "probes/nvtx/host_slice.h"

namespace scalescope::nvtx {

struct Payload {
  uint64_t schema = 0;
  std::span<const std::byte> bytes;
};

/// The calls of one thread since ncclGroupStart. Their kernels are launched by the outermost ncclGroupEnd.
struct NcclGroup {
  int depth = 0;
  int calls = 0;
  Message sum;
};

/// The communicators of a process. Not thread-safe.
class NcclCalls {
 public:
  /// Takes each of NCCL's ranges as it opens, and returns what it will launch.
  Message begin(std::string_view name, const Payload& payload, NcclGroup& group);
  /// A call that makes a communicator describes it only as its range ends.
  void end(const Payload& payload);

 private:
  struct Communicator {
    int32_t ranks = 0;
    int64_t launches = 0;
  };

  Message launch(Message message);

  std::map<uint64_t, Communicator> communicators_;
};

}  // namespace scalescope::nvtx
