#pragma once

// What `record` tells the processes that it watches, through their environment.

namespace scalescope::record {

inline constexpr const char* folder_variable = "SCALESCOPE_RECORD_FOLDER";  // An absolute path.
inline constexpr const char* library_variable = "SCALESCOPE_RECORD_LIBRARY";
/// When to record, in nanoseconds of CLOCK_REALTIME, which other hosts of the job share. Unset is no limit.
inline constexpr const char* begin_variable = "SCALESCOPE_RECORD_BEGIN_NS";
inline constexpr const char* end_variable = "SCALESCOPE_RECORD_END_NS";
inline constexpr const char* no_events_variable = "SCALESCOPE_RECORD_NO_EVENTS";
/// Python sets this one itself, to the paths of its environment's own libcupti.
inline constexpr const char* cupti_variable = "SCALESCOPE_RECORD_CUPTI";

}  // namespace scalescope::record
