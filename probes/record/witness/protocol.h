#pragma once

// `record` and its witness talk through a socket that is the witness's standard input. Each request is one
// byte, and each answer a SignalSet.

#include <cstdint>

namespace scalescope::record::witness {

inline constexpr const char* program_name = "signal-witness";

enum class Request : char {
  tell = 't',         // The signals that came since the last answer.
  leave_group = 'l',  // The same, and then it leaves the process group.
};

using SignalSet = uint64_t;

constexpr SignalSet bit_of(int signal) {
  return SignalSet{1} << (signal - 1);
}

}  // namespace scalescope::record::witness
