#pragma once

#include <chrono>
#include <cstddef>
#include <initializer_list>
#include <vector>

#include "probes/cupti/activity.h"
#include "probes/cupti/decoder.h"
#include "probes/cupti/library.h"

namespace scalescope::cupti {

enum class Records : uint8_t {
  devices,       // And contexts. They come only if this is enabled before CUDA has started.
  work,          // And the calls that launch it.
  external_ids,  // See Library::push_external_id.
  blocking_calls,
  events,
};

/// Holds CUPTI, which has room for one tool in a process. It makes no CUDA call. Not thread-safe.
class Session {
 public:
  /// Throws Unavailable.
  Session();
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  const Library& library() const { return library_; }

  /// Throws Unavailable.
  void enable(Records records);
  /// The records of the buffers whose work has all ended.
  Batch collect();
  /// Stops tracing and gives work in flight this long to end. Returns all that is left.
  Batch finish(std::chrono::milliseconds patience);

 private:
  void prepare();
  void enable_kinds(std::initializer_list<CUpti_ActivityKind> kinds);
  void mute_trivial_calls() const;
  void disable_all() noexcept;
  void release() noexcept;
  Batch decode_delivery();

  const Library& library_;
  Decoder decoder_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::vector<CUpti_ActivityKind> enabled_;
  size_t lent_before_ = 0;  // Buffers that an earlier session never got back.
};

}  // namespace scalescope::cupti
