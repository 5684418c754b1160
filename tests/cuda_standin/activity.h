#pragma once

// How the stand-in for CUDA tells the stand-in for CUPTI what happened. Times are CLOCK_MONOTONIC. They
// put things in order and say nothing about any GPU's speed.

#include <array>
#include <cstdint>
#include <vector>

#pragma GCC visibility push(default)
namespace scalescope::standin {

struct DeviceInfo {
  int ordinal = 0;
  const char* name = "";
  std::array<char, 16> uuid{};
  int multiprocessors = 0;
  int64_t memory_bytes = 0;
};

/// A call has returned. Libraries announce the calls that they would make, such as cuLaunchKernelEx.
struct ApiCall {
  const char* name = "";  // With no version suffix. Names that do not begin with "cuda" are the driver's.
  uint32_t correlation = 0;
  uint32_t thread = 0;  // As gettid() gives it.
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  bool failed = false;
};

enum class MemoryKind : uint8_t { pageable, pinned, device };

struct Location {
  MemoryKind kind = MemoryKind::pageable;
  int device = -1;
};

/// Queued work has run.
struct Work {
  enum class Kind : uint8_t { kernel, copy, memset };
  Kind kind = Kind::kernel;
  const char* name = "";     // Of a kernel. It lives as long as the process.
  uint32_t correlation = 0;  // Of its launch, which for all nodes of a graph is the graph's.
  int device = 0;
  uint32_t stream = 0;  // From 1, and unique in the process.
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  uint32_t blocks = 1;
  int64_t bytes = 0;
  Location from, to;
  uint32_t graph = 0;  // Not 0 for a node of a graph.
};

/// What a cudaStream_t points to begins with this, so that cuptiGetStreamIdEx can give Work::stream.
struct NumberedStream {
  uint32_t number = 0;
};

/// A call has ordered work. Fields that do not apply are 0.
struct Ordering {
  enum class Kind : uint8_t { event_record, stream_wait, event_sync, stream_sync, device_sync };
  Kind kind = Kind::event_record;
  uint32_t correlation = 0;
  int device = 0;
  uint32_t stream = 0;
  uint32_t event = 0;   // From 1.
  uint64_t record = 0;  // Numbers all records from 1. A wait has that of the record that it waits for.
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  bool not_ready = false;  // A query, which leaves the record of a wait, found the work still running.
};

/// Called on any thread, one call at a time, and maybe under the stand-in's lock: it must not call CUDA.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void on_call(const ApiCall& call) = 0;
  virtual void on_work(const Work& work) = 0;
  virtual void on_ordering(const Ordering& ordering) = 0;
};

/// Null for none. Once it returns, the former listener is not called again.
void set_listener(Listener* listener);

void announce(const ApiCall& call);
void announce(const Work& work);
void announce(const Ordering& ordering);

/// The devices of the pretended machine. A test may change them between sessions.
std::vector<DeviceInfo> devices();
void set_devices(std::vector<DeviceInfo> devices);

/// Numbers the calls of the process from 1.
uint32_t next_correlation();

}  // namespace scalescope::standin
#pragma GCC visibility pop
