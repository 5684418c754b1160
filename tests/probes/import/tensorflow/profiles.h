#pragma once

// Small profiles in both of TensorFlow's forms.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace scalescope::test {

// As protobuf:

inline std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 128; value >>= 7) bytes += static_cast<char>(value | 128);
  return bytes + static_cast<char>(value);
}

inline std::string field(uint64_t number, int64_t value) {
  return varint(number << 3) + varint(static_cast<uint64_t>(value));
}

inline std::string field(uint64_t number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}

inline std::string named_type(uint64_t map, int64_t id, const std::string& name) {
  return field(map, field(1, id) + field(2, field(1, id) + field(2, name)));
}

inline std::string event_of(int64_t type, int64_t offset_ps, int64_t duration_ps,
                            const std::string& stats = "") {
  return field(4, field(1, type) + field(2, offset_ps) + field(3, duration_ps) + stats);
}

inline std::string line_of(int64_t id, const std::string& name, int64_t origin_ns,
                           const std::string& events) {
  return field(3, field(1, id) + field(2, name) + field(3, origin_ns) + events);
}

inline std::string gpu_plane(const std::string& lines) {
  return field(1, field(1, 2) + field(2, "/device:GPU:2") + lines + named_type(4, 1, "gemm") +
                      named_type(4, 2, "MemcpyH2D") + named_type(5, 1, "correlation_id") +
                      named_type(5, 2, "kernel_details") + named_type(5, 3, "grid:7,1,1") +
                      named_type(5, 4, "core_count") + named_type(5, 5, "gpu_device_name") +
                      field(6, field(1, 4) + field(3, 80)) + field(6, field(1, 5) + field(5, "Large")));
}

inline std::string space_of(const std::string& host = "a", int kernels = 1) {
  const std::string correlation = field(4, field(1, 1) + field(3, 9));
  std::string work;
  for (int64_t kernel = 0; kernel < kernels; ++kernel)
    work += event_of(1, 5'000'400 + kernel * 3'000'000, 2'000'700,
                     correlation + field(4, field(1, 2) + field(7, 3)));
  return field(1, field(2, "/host:CPU") +
                      line_of(-5, "python", 100,
                              event_of(1, 0, 9'000'000, field(4, field(1, 2) + field(4, 1))) +
                                  event_of(2, 1'000'000, 1'000'000, correlation)) +
                      named_type(4, 1, "train") + named_type(4, 2, "cuLaunchKernel") +
                      named_type(5, 1, "correlation_id") + named_type(5, 2, "_r")) +
         field(1, field(2, "/device:GPU:0")) +
         gpu_plane(line_of(6, "Stream #6(MemcpyH2D)", 200, event_of(2, 0, 1'000'000)) +
                   line_of(7, "Stream #7(Compute)", 200, work) + line_of(8, "XLA Ops", 200, work)) +
         field(1, field(2, "Task Environment") + named_type(5, 1, "profile_start_time") +
                      field(6, field(1, 1) + field(3, 1'700'000'000'000'000'000))) +
         field(4, host) + field(90, "a field of a later version");
}

// As JSON, in microseconds:

using Entries = std::vector<std::string>;

enum Row : uint8_t { python = 1, pool, consumer, producer, launcher, stream, ops, steps };

inline std::string label(std::string_view what, int pid, int tid, std::string_view name) {
  return fmt::format(R"({{"ph":"M","pid":{},"tid":{},"name":"{}_name","args":{{"name":"{}"}}}})", pid, tid,
                     what, name);
}

inline std::string on(Row row, std::string_view name, int ts, int dur, std::string_view args = "",
                      int pid = 0) {
  return fmt::format(R"({{"ph":"X","pid":{},"tid":{},"ts":{},"dur":{},"name":"{}","args":{{{}}}}})",
                     pid != 0 ? pid : (row >= stream ? 2 : 701), static_cast<int>(row), ts, dur, name, args);
}

/// The rows are named after their events.
inline std::string profile_of(Entries entries) {
  entries.insert(entries.end(),
                 {label("process", 701, 0, "/host:CPU"), label("process", 2, 0, "/device:GPU:1"),
                  label("process", 1, 0, "/device:GPU:0"), label("thread", 701, python, "python3"),
                  label("thread", 701, pool, "tf_Compute/5"),
                  label("thread", 701, consumer, "tf_data_iterator_get_next"),
                  label("thread", 701, producer, "tf_data_iterator_resource"),
                  label("thread", 701, launcher, "Host Threads/7"),
                  label("thread", 2, stream, "Stream #13(Compute,MemcpyH2D)"),
                  label("thread", 2, ops, "TensorFlow Ops"), label("thread", 2, steps, "Steps"), "{}"});
  return fmt::format(R"({{"displayTimeUnit":"ns","traceEvents":[{}]}})", fmt::join(entries, ",\n"));
}

}  // namespace scalescope::test
