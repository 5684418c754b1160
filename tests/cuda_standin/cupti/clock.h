#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "probes/host/host_probe.h"

namespace scalescope::standin {

/// CUPTI's times, from those of CLOCK_MONOTONIC. It uses the wall clock until a client gives it another.
struct Clock {
  int64_t of_host(int64_t ns) const { return ns + client_offset_ns.value_or(wall_offset_ns); }
  int64_t of_device(int64_t ns) const { return devices_keep_wall_clock ? ns + wall_offset_ns : of_host(ns); }

  int64_t wall_offset_ns =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count() - monotonic_ns();
  std::optional<int64_t> client_offset_ns;
  bool devices_keep_wall_clock = false;
};

}  // namespace scalescope::standin
