#pragma once

// A stand-in for libcupti, under its name. A program that links the target standin_cupti has it loaded, so
// the shipped probe finds it as it would find PyTorch's copy. It refuses calls that are out of order.

#include <cstdint>
#include <string>

#include "tests/cuda_standin/activity.h"

#pragma GCC visibility push(default)
namespace scalescope::standin {

/// As cuptiGetVersion gives them.
inline constexpr uint32_t cupti_12_4 = 22;
inline constexpr uint32_t cupti_12_8 = 26;
inline constexpr uint32_t cupti_12_9 = 28;
inline constexpr uint32_t cupti_13_0 = 130001;

struct CuptiFaults {
  uint32_t version = 0;  // The one that it plays; 0 is that of the installed headers.
  bool subscribed_elsewhere = false;
  std::string failing_function;  // It returns CUPTI_ERROR_UNKNOWN.
  int refused_kind = 0;          // A CUpti_ActivityKind that cannot be enabled.
  int untimed_every = 0;         // Each n-th piece of work comes with no times.
  int dropped_every = 0;         // Each n-th piece of work is only counted as dropped.
  int vanished_every = 0;        // Each n-th piece of work is lost without a word.
  int64_t work_shift_ns = 0;     // Is added to the times of device work.
  bool keeps_buffers = false;    // As if another tool had replaced the callbacks.
  uint32_t seed = 1;             // Of the order of records, and of which ones an unforced flush withholds.

  // The real library is only suspected of these, so the probe must be right either way:
  bool late_clock_misses_work = true;      // A clock given after CUDA has started does not time device work.
  bool late_client_sees_no_device = true;  // Once CUDA has started, only EnableAndDump describes devices.
  bool disabling_loses_times = true;       // Work that ends after its kind was disabled has no times.
  bool lends_during_last_flush = false;    // Another thread takes a buffer during the first forced flush.
};

/// What a tool that comes after the probe would find.
struct CuptiState {
  bool subscribed = false;
  bool has_clock = false;
  bool system_thread_ids = false;
  bool all_sync_records = true;
  bool ordered_streams =
      false;  // Events were timed on the device, which can make one stream wait for another.
  bool reused_a_buffer = false;  // The client has lent it one that it had filled before.

  bool operator==(const CuptiState&) const = default;
};

/// They hold until the next call.
void set_cupti_faults(const CuptiFaults& faults);
CuptiState cupti_state();
bool cupti_traces_work();
/// Tells the subscriber of a fatal error, and records nothing more for it.
void break_cupti(const char* message);
/// Someone sets the wall clock, which is CUPTI's own, forward by this much.
void step_cupti_clock(int64_t ns);
/// This work has been launched, and ends when CUPTI has been flushed that often. Till then it keeps a buffer.
void start_long_work(const Work& work, int flushes);

}  // namespace scalescope::standin
#pragma GCC visibility pop
