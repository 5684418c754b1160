#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string_view>

namespace scalescope::reports {

/// Where a nanosecond of a device went. docs/reference/reports.md has the rules.
enum class Bucket : uint8_t { compute, transfer, peer_wait, copy, unused, input, host, launch, unknown };

inline constexpr std::array all_buckets{Bucket::compute, Bucket::transfer, Bucket::peer_wait,
                                        Bucket::copy,    Bucket::unused,   Bucket::input,
                                        Bucket::host,    Bucket::launch,   Bucket::unknown};

constexpr std::string_view name_of(Bucket bucket) {
  constexpr std::array<std::string_view, all_buckets.size()> names{
      "compute", "transfer", "peer_wait", "copy", "unused", "input", "host", "launch", "unknown"};
  return names[static_cast<size_t>(bucket)];
}

/// One character, for a sketch of a step in the terminal and in the JSON.
constexpr char mark_of(Bucket bucket) {
  return std::string_view("#~.=_ih-?")[static_cast<size_t>(bucket)];
}

template <class Value>
struct PerBucket {
  std::array<Value, all_buckets.size()> values{};

  constexpr Value& operator[](Bucket bucket) { return values[static_cast<size_t>(bucket)]; }
  constexpr const Value& operator[](Bucket bucket) const { return values[static_cast<size_t>(bucket)]; }
  Value sum() const { return std::accumulate(values.begin(), values.end(), Value{}); }
  bool operator==(const PerBucket&) const = default;
};

}  // namespace scalescope::reports
