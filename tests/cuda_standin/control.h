#pragma once

// A stand-in for the calls that the back end makes into CUDA, cuBLAS, cuDNN and NCCL. It does the arithmetic
// on the host, refuses what the real libraries forbid or leave undefined, and runs queued work as late as it
// may, in a seeded order. It is never installed, and its times mean nothing.

#include <cstdint>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace scalescope::standin {

struct Setup {
  int gpus = 4;
  int capability = 90;
  int64_t memory_bytes = int64_t{8} << 30;
  bool peer_access = true;
  uint32_t seed = 1;

  // Faults:
  int64_t allocation_limit = -1;    // On each GPU, as if another program took memory that was reported free.
  std::string failing_call;         // The call with this name fails...
  int64_t failing_after = 0;        // ...once it has succeeded this often.
  int lost_gpu = -1;                // This GPU stops working...
  bool links_break = false;         // ...or collectives stop moving...
  int64_t healthy_collectives = 0;  // ...after this many of them.
};

/// Starts a new machine. Nothing of the former one may be in use.
void reset(const Setup& setup = {});

/// The misuses since the last call. Each also made its call fail, where there was a call to fail.
std::vector<std::string> take_violations();
/// Allocations, streams, events, graphs, library handles and communicators.
int64_t live_objects();
/// How often the call with this name was made since reset().
int64_t calls_of(const std::string& name);

}  // namespace scalescope::standin
#pragma GCC visibility pop
