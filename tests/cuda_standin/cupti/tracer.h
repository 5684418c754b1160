#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/cuda_standin/activity.h"
#include "tests/cuda_standin/cupti/clock.h"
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

  uint32_t version() const { return faults.version == 0 ? CUPTI_API_VERSION : faults.version; }
  /// False if the kind cannot be enabled.
  bool enable(CUpti_ActivityKind kind, bool dump);
  bool disable(CUpti_ActivityKind kind);
  void start_long_work(const Work& work, int flushes);
  void flush(bool forced);
  /// Null for an unknown id.
  const char* call_name(CUpti_CallbackDomain domain, CUpti_CallbackId id) const;

  std::mutex mutex;
  CuptiFaults faults;
  std::mt19937 random{faults.seed};
  CUpti_CallbackFunc subscriber = nullptr;
  void* subscriber_data = nullptr;
  bool hears_state = false;
  CuptiState state;
  Clock clock;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::set<CUpti_ActivityKind> enabled;
  std::set<std::pair<CUpti_ActivityKind, CUpti_CallbackId>> muted;
  size_t dropped = 0;
  int64_t work_count = 0;

 private:
  struct Loan {
    uint8_t* buffer = nullptr;
    size_t size = 0;
  };
  struct LongWork {
    Work work;
    int flushes_left = 0;
  };

  /// Before 12.9 they are no kind of their own, and come with the synchronizations.
  bool events_follow_synchronization() const { return version() <= cupti_12_8; }
  RecordBytes timed_record_of(Work work) const;
  void end_long_work(bool forced);
  Loan borrow();
  CUpti_CallbackId id_of(const char* name);
  void add(RecordBytes record);
  void deliver_one_buffer(size_t keep);

  std::vector<RecordBytes> pending_;
  std::vector<LongWork> long_work_;
  Loan open_loan_;  // Until it is filled, no flush gives it back.
  std::set<const uint8_t*> filled_buffers_;
  size_t pending_bytes_ = 0;
  std::map<std::string, CUpti_CallbackId> call_ids_;
  std::map<CUpti_CallbackId, std::string> call_names_;
};

}  // namespace scalescope::standin
