// From a file of Nsight Systems, TensorFlow or JAX to a finished trace.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <string>

#include "probes/import/import.h"
#include "tests/common/files.h"
#include "tests/probes/import/nsight/export.h"
#include "tests/probes/import/tensorflow/profiles.h"

namespace scalescope::test {
namespace {

/// Each comes with its launch, and the operator around that.
constexpr int kernel_count = 300'000;

std::string nsight_export() {
  const auto rows = [](std::string_view into, std::string_view values) {
    return fmt::format(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {}) "
        "INSERT INTO {} SELECT {} FROM n;",
        kernel_count, into, values);
  };
  return export_of(
      rows("NVTX_EVENTS (globalTid, start, end, text)",
           "P1, i * 9000, i * 9000 + 8000, 'aten::mm, op_id = ' || i") +
          rows("CUPTI_ACTIVITY_KIND_RUNTIME", "P1, i * 9000 + 1000, i * 9000 + 5000, 1, i, 0") +
          rows("CUPTI_ACTIVITY_KIND_KERNEL", "P1, i * 9000 + 6000, i * 9000 + 12000, 2, i, 0, 7, 512, 1, 1"),
      4096);
}

std::string xplane_space() {
  std::string host;
  std::string work;
  for (int64_t id = 1; id <= kernel_count; ++id) {
    const std::string stats = field(4, field(1, 1) + field(3, id)) + field(4, field(1, 2) + field(7, 3));
    host +=
        event_of(1, id * 9'000'000, 8'000'000) + event_of(2, id * 9'000'000 + 1'000'000, 4'000'000, stats);
    work += event_of(1, id * 9'000'000 + 6'000'000, 6'000'000, stats);
  }
  return field(1, field(2, "/host:CPU") + line_of(1, "python", 0, host) + named_type(4, 1, "dense:MatMul") +
                      named_type(4, 2, "cuLaunchKernel") + named_type(5, 1, "correlation_id")) +
         gpu_plane(line_of(7, "Stream #7(Compute)", 0, work));
}

std::string tensorflow_json() {
  Entries entries{label("process", 701, 0, "/host:CPU")};
  for (int id = 1; id <= kernel_count; ++id) {
    const std::string args =
        fmt::format(R"("correlation_id":"{}","kernel_details":"regs:38 grid:160,1,1 block:64,1,1")", id);
    entries.insert(entries.end(),
                   {on(python, "dense:MatMul", id * 9, 8), on(python, "cuLaunchKernel", id * 9 + 1, 4, args),
                    on(stream, "gemm", id * 9 + 6, 6, args)});
  }
  return profile_of(std::move(entries));
}

void read_profile(benchmark::State& state, std::string (*make)()) {
  const TempFolder folder;
  const std::filesystem::path path = folder.write("profile", make());
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(import_trace(path));
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(file_size(path)));
  state.SetItemsProcessed(state.iterations() * 3 * kernel_count);
}
BENCHMARK_CAPTURE(read_profile, nsight, nsight_export)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(read_profile, xplane, xplane_space)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(read_profile, tensorflow_json, tensorflow_json)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace scalescope::test
