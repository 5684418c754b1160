#pragma once

// What the program and its module protobuf.so agree on.

#include <cstddef>
#include <cstdint>

namespace scalescope::xplane {

enum class WireType : uint8_t { varint = 0, fixed64 = 1, bytes = 2, fixed32 = 5 };

struct Field {
  uint32_t number = 0;
  WireType type = WireType::varint;
  uint64_t value = 0;  // For bytes, their count.
  int64_t begin = 0;   // Where those bytes begin. For other types, where the field ends.
};

/// Decodes up to `room` fields from the front of `data`, and returns how many. It stops before one that is
/// malformed or incomplete, but after one whose bytes run past the end.
using SplitFunction = size_t(const char* data, int size, Field* fields, size_t room);
inline constexpr const char* split_symbol = "scalescope_split_fields_1";

}  // namespace scalescope::xplane
