#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "support/resources/bulk.h"
#include "trace/builder/builder.h"

namespace scalescope::pytorch {

/// The streams that ran work, by device, then stream number.
using Streams = std::map<std::pair<int32_t, int64_t>, TrackId>;

Track stream_description(int32_t device, int64_t stream);

/// A `cuda_sync` event. The profiler writes them only on request.
struct StatedSync {
  SyncKind kind = SyncKind::stream_wait;
  uint32_t correlation = 0;
  int32_t device = 0;
  int64_t stream = -1;
  int64_t awaited_stream = -1;
  uint32_t awaited_record = 0;  // The correlation of the call that recorded the event; 0 if unknown.
};

/// Works out what calls waited for. Events come in any order, so nothing is decided before the last.
class Synchronization {
 public:
  void add_call(uint32_t correlation, TrackId thread, CallEffect effect);
  void add_work(const SliceRecord& work, const SliceDetail& detail);
  void add_stated(const StatedSync& sync) { stated_.push_back(sync); }

  void finish(const Streams& streams, TraceBuilder& records);

 private:
  struct Call {
    uint32_t correlation;
    TrackId thread;
    CallEffect effect;
  };
  struct Work {
    uint32_t correlation;
    TrackId stream;
    CopyKind copy;
    bool pageable;
  };

  void emit_stated(const StatedSync& sync, const Streams& streams, TraceBuilder& records) const;
  void emit_implied(const Streams& streams, TraceBuilder& records) const;

  BulkVector<Call> calls_;
  BulkVector<Work> work_;
  BulkVector<StatedSync> stated_;
};

}  // namespace scalescope::pytorch
