#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "probes/nvtx/host_slice.h"
#include "trace/scope/writer.h"

namespace scalescope::record {

/// CLOCK_REALTIME less CLOCK_MONOTONIC.
int64_t wall_clock_offset_ns();

/// What a process knows about its place in the job.
struct Identity {
  std::string framework;
  int32_t rank = 0;
  int32_t world_size = 0;  // 0 if it knows no rank.
  int64_t batch = 0;       // Its own samples in a step.

  /// As torchrun, Open MPI, MPICH or srun state it.
  static Identity from_environment();
  bool operator==(const Identity&) const = default;
};

/// The .scope file of one process. All its records are of rank 0, because a process may learn its rank
/// late; probes/import/recorded/processes.h joins such files. Whatever writes throws RunError. Not
/// thread-safe.
class ProcessFile {
 public:
  /// Creates ROLE-HOST-PID-TIME.scope.
  ProcessFile(const std::string& folder, std::string_view role);

  void describe(const Identity& identity, Source source);
  TrackId thread_track(int64_t thread);
  void add(const nvtx::HostSlice& slice);
  ScopeWriter& writer() { return writer_; }

 private:
  std::string path_;
  std::string head_;  // What is written before the file exists.
  ScopeWriter writer_;
  std::map<int64_t, TrackId> threads_;
};

}  // namespace scalescope::record
