#pragma once

// A stand-in for libcupti, under its name. A program that links the target standin_cupti has it loaded, so
// the shipped probe finds it as it would find PyTorch's copy. It refuses calls that are out of order.

#include <cstdint>
#include <string>

#pragma GCC visibility push(default)
namespace scalescope::standin {

struct CuptiFaults {
  bool subscribed_elsewhere = false;
  std::string failing_function;  // It returns CUPTI_ERROR_UNKNOWN.
  int untimed_every = 0;         // Each n-th piece of work comes with no times.
  int dropped_every = 0;         // Each n-th piece of work is only counted as dropped.
  bool keeps_buffers = false;    // As if another tool had replaced the callbacks.
  uint32_t seed = 1;             // Of the order of records, and of which ones an unforced flush withholds.
};

/// They hold until the next call.
void set_cupti_faults(const CuptiFaults& faults);
bool cupti_traces_work();
/// Tells the subscriber of a fatal error, and records nothing more for it.
void break_cupti(const char* message);

}  // namespace scalescope::standin
#pragma GCC visibility pop
