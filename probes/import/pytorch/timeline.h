#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "probes/import/pytorch/categories.h"
#include "probes/import/pytorch/collectives.h"
#include "probes/import/pytorch/event.h"
#include "probes/import/pytorch/properties.h"
#include "probes/import/pytorch/synchronization.h"
#include "support/resources/bulk.h"
#include "trace/builder/builder.h"

namespace scalescope::pytorch {

/// Turns the events of one file into records of rank 0.
class TimelineBuilder {
 public:
  explicit TimelineBuilder(TraceBuilder& records) : records_(records) {}
  TimelineBuilder(const TimelineBuilder&) = delete;
  TimelineBuilder& operator=(const TimelineBuilder&) = delete;

  void add(const ProfilerEvent& event);
  /// Whether any event had one of the profiler's categories.
  bool recognized() const { return recognized_; }
  /// Adds what needs all events: synchronization, thread names, the devices that ran work, and groups.
  void finish(const Properties& properties);

 private:
  struct Thread {
    int64_t number;
    TrackId track;
  };

  /// A kernel whose grid may count threads, and its blocks if it does.
  struct DivisibleGrid {
    SliceId kernel;
    uint32_t correlation;
    uint32_t blocks;
  };

  void add_complete(const ProfilerEvent& event);
  void add_host(const ProfilerEvent& event, Category category, SliceRecord slice);
  void add_work(const ProfilerEvent& event, Category category, SliceRecord slice);
  void add_sync(const ProfilerEvent& event);
  void add_memory_sample(const ProfilerEvent& event);

  /// The name and times, or nothing, with the defect noted.
  std::optional<SliceRecord> begin_slice(const ProfilerEvent& event);
  SliceKind host_kind(Category category, NameId name);
  TrackId thread_track(std::string_view tid);
  SliceId add_slice(const SliceRecord& slice, const SliceDetail& detail);

  TraceBuilder& records_;
  bool recognized_ = false;
  std::map<std::string, Thread, std::less<>> threads_;  // By `tid`, like the names.
  decltype(threads_)::iterator last_thread_ = threads_.end();
  std::map<std::string, std::string, std::less<>> thread_names_;
  CollectiveArguments collectives_{records_};
  std::vector<std::pair<SliceRecord, SliceDetail>> slices_at_zero_;
  std::optional<int64_t> first_start_ns_;  // Of the others.
  BulkVector<DivisibleGrid> divisible_grids_;
  std::unordered_set<uint32_t> launches_in_threads_;  // By correlation.
  Streams streams_;
  std::map<int32_t, int64_t> peak_memory_bytes_;
  Synchronization synchronization_;
};

}  // namespace scalescope::pytorch
