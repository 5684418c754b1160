#pragma once

// Small databases in the shape of Nsight Systems' exports.

#include <string>
#include <string_view>

namespace scalescope::test {

/// The bytes of a database made by these statements. In them `P1` and `P2` stand for the global ids of two
/// processes, to which a thread's number is added.
std::string database_of(std::string_view statements, int page_bytes = 512);

/// The same, with the usual tables and a few strings. These words begin an insertion:
///   RANGES (thread, start, end, text)
///   CALLS (thread, start, end, name, correlation)
///   KERNELS (process, start, end, name, correlation, device, stream)
std::string export_of(std::string_view statements, int page_bytes = 512);

}  // namespace scalescope::test
