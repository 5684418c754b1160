#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "probes/cupti/activity.h"
#include "probes/cupti/library.h"
#include "trace/name_table.h"

namespace scalescope::cupti {

/// Turns CUPTI's buffers into plain structs. Later versions of a record only append fields, so each is
/// read through the oldest layout that has what we need.
class Decoder {
 public:
  explicit Decoder(const Library& library) : library_(library) {}

  void decode(std::span<uint8_t> buffer, Batch& batch);

 private:
  struct KernelName {
    std::string text;
    bool collective = false;
  };

  void add(const CUpti_Activity& record, Batch& batch);
  void add_kernel(const CUpti_ActivityKernel9& kernel, Batch& batch);
  void add_call(const CUpti_ActivityAPI& call, Batch& batch);
  void add_event_record(const CUpti_Activity& record, Batch& batch) const;
  void add_synchronization(const CUpti_Activity& record, Batch& batch) const;
  const KernelName& kernel_name(const char* mangled);
  std::string_view call_name(CUpti_CallbackDomain domain, CUpti_CallbackId id);

  const Library& library_;
  NameTable mangled_names_;
  std::deque<KernelName> kernel_names_;  // In the order of mangled_names_.
  std::map<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>, std::string> call_names_;
};

}  // namespace scalescope::cupti
