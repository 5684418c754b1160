#pragma once

#include <cupti_activity.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/cuda_standin/activity.h"
#include "tests/cuda_standin/cupti/control.h"
#include "tests/cuda_standin/cupti/records.h"

namespace scalescope::standin {

/// The state behind the stand-in's functions. The listener's methods take `mutex`; all else needs it held.
struct Tracer final : Listener {
  static Tracer& get();
  /// This thread's stack of ids of that kind.
  static std::vector<uint64_t>& external_ids(CUpti_ExternalCorrelationKind kind);

  void on_call(const ApiCall& call) override;
  void on_work(const Work& work) override;
  void on_ordering(const Ordering& ordering) override;

  void enable(CUpti_ActivityKind kind);
  void flush(bool forced);
  /// Null for an unknown id.
  const char* call_name(CUpti_CallbackId id) const;

  std::mutex mutex;
  CuptiFaults faults;
  std::mt19937 random{faults.seed};
  CUpti_CallbackFunc subscriber = nullptr;
  void* subscriber_data = nullptr;
  bool hears_state = false;
  bool system_thread_ids = false;
  bool has_clock = false;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::set<CUpti_ActivityKind> enabled;
  std::set<std::pair<CUpti_ActivityKind, CUpti_CallbackId>> muted;
  size_t dropped = 0;
  int64_t work_count = 0;

 private:
  CUpti_CallbackId id_of(const char* name);
  void add(RecordBytes record);
  void deliver_one_buffer(size_t keep);

  std::vector<RecordBytes> pending_;
  std::map<std::string, CUpti_CallbackId> call_ids_;
  std::map<CUpti_CallbackId, std::string> call_names_;
};

}  // namespace scalescope::standin
