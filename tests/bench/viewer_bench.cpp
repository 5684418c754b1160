// The viewer on 10 million slices over 64 devices: opening the file, the memory that stays, and building
// a frame at each zoom. A frame is built up to ImGui's vertices; OpenGL is not involved.

#include <benchmark/benchmark.h>
#include <malloc.h>

#include <chrono>
#include <cmath>
#include <random>
#include <string>

#include "reports/present/export/json.h"
#include "support/io/files.h"
#include "tests/common/files.h"
#include "tests/viewer/driver.h"
#include "trace/builder/builder.h"
#include "trace/scope/scope_file.h"

namespace scalescope::viewer {
namespace {

constexpr int32_t ranks = 64;
constexpr int64_t steps = 100;
constexpr int64_t launches_per_step = 521;  // Each is an operator, a call and a kernel.
constexpr int64_t launch_ns = 20'000;
constexpr int64_t step_ns = (launches_per_step + 50) * launch_ns;

/// A gap follows every kernel, which gives a ribbon the most stretches that it can have.
void add_rank(TraceBuilder& builder, int32_t rank, std::mt19937& random) {
  const TrackId thread = builder.add_track({.rank = rank});
  const TrackId stream = builder.add_track({.kind = TrackKind::stream, .rank = rank, .device = 0});
  uint32_t correlation = 0;
  for (int64_t step = 0; step < steps; ++step) {
    builder.add_slice({thread, SliceKind::step, 0, step * step_ns, (step + 1) * step_ns});
    for (int64_t launch = 0; launch < launches_per_step; ++launch) {
      const int64_t at_ns = step * step_ns + launch * launch_ns;
      const auto near = [&](int64_t ns, uint32_t spread_ns) {
        return at_ns + ns + static_cast<int64_t>(random() % spread_ns);
      };
      const auto name = static_cast<NameId>(1 + launch % 299);
      const bool last = launch + 1 == launches_per_step;
      builder.add_slice({thread, SliceKind::op, name, near(0, 1000), near(8000, 8000)});
      builder.add_slice({thread, SliceKind::call, 0, near(2000, 1000), near(5000, 1000), ++correlation});
      builder.add_slice({stream, last ? SliceKind::collective : SliceKind::kernel, name, near(7000, 1000),
                         last ? (step + 1) * step_ns : near(9000, 17'000), correlation});
    }
  }
}

const std::filesystem::path& large_scope_file() {
  static const test::TempFolder folder;
  static const std::filesystem::path path = [] {
    TraceBuilder builder;
    for (int name = 0; name < 300; ++name) builder.intern("operation_" + std::to_string(name));
    std::mt19937 random(1);
    for (int32_t rank = 0; rank < ranks; ++rank) add_rank(builder, rank, random);
    write_scope(std::move(builder).finish(), folder.path() / "run.scope");
    return folder.path() / "run.scope";
  }();
  return path;
}

double live_heap_bytes() {
  const struct mallinfo heap = mallinfo();
  return static_cast<double>(static_cast<unsigned>(heap.uordblks)) + static_cast<unsigned>(heap.hblkhd);
}

/// The trace beside its report, as `run` leaves them.
std::filesystem::path large_result_folder() {
  const std::filesystem::path folder = large_scope_file().parent_path();
  write_file(folder / "report.json", reports::to_json_text(Results(large_scope_file()).report()));
  return folder;
}

/// Until the timeline can be drawn: reading, linking, the ledger and the indexes. A bare trace is explained
/// after that, which a result folder has been.
void open_timeline(benchmark::State& state, bool explained) {
  const std::filesystem::path path = explained ? large_result_folder() : large_scope_file();
  for ([[maybe_unused]] auto iteration : state) {
    const double before = live_heap_bytes();
    Session session;
    session.show_view(ViewKind::timeline);
    session.open({path});
    do {
      session.update(std::chrono::milliseconds(5));
    } while (!session.timeline() && session.loading());
    const SliceId slices = session.timeline()->trace().slice_count();
    state.counters["slices"] = slices;
    state.counters["heap_bytes_per_slice"] = (live_heap_bytes() - before) / slices;
    state.PauseTiming();
    const auto drawn = std::chrono::steady_clock::now();
    session.finish_loading();
    state.counters["then_findings_s"] =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - drawn).count();
    state.ResumeTiming();
  }
}
BENCHMARK_CAPTURE(open_timeline, result_folder, true)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(open_timeline, bare_trace, false)->UseRealTime()->Unit(benchmark::kMillisecond);

/// At 2560x1440 with no scaling, which shows the most rows. The view pans, so that no frame repeats.
void build_frame(benchmark::State& state) {
  static Driver user(
      {.paths = {large_scope_file()}, .view = ViewKind::timeline, .size = PixelSize{2560, 1440}});
  Explorer& explorer = *user.app.explorer();
  explorer.rows().open_all(state.range(1) == 1);
  Viewport& view = explorer.viewport();
  view.show(view.extent());
  view.zoom(static_cast<double>(state.range(0)), view.left() + view.width() / 3);
  user.settle();
  int frame = 0;
  for ([[maybe_unused]] auto iteration : state) {
    view.pan(frame++ / 20 % 2 == 0 ? 100 : -100);
    user.app.build_frame();
  }
  state.counters["vertices"] = ImGui::GetDrawData()->TotalVtxCount;
}
BENCHMARK(build_frame)
    ->ArgsProduct({{1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096, 65'536, 1'048'576}, {0, 1}})
    ->ArgNames({"zoom", "expanded"})
    ->MinTime(0.1)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace scalescope::viewer
