// Prints the tables of docs/figures.md: how well replays match real traces, and real reruns on `cpu`.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/backends/cpu/cpu_backend.h"
#include "probes/import/import.h"
#include "reports/analysis/replay/replay.h"
#include "reports/analysis/what_if/question.h"
#include "scenarios/run/backend_runner.h"
#include "scenarios/run/simulator.h"
#include "scenarios/run/sweep.h"
#include "support/error.h"
#include "support/statistics.h"
#include "support/text/text.h"
#include "tests/common/files.h"

namespace scalescope {
namespace {

namespace fs = std::filesystem;

constexpr int rerun_repeats = 15;

reports::Run explained(const Trace& trace) {
  return reports::explain({.digest = reports::digest_trace(trace, {})}).runs.front();
}

std::optional<double> predicted_ns(const Trace& trace, const std::string& question) {
  const std::vector questions{reports::parse_question(question)};
  return answer(reports::Ledger(trace), explained(trace), questions).front().step_ns;
}

std::string error_of(double predicted, double measured) {
  return fmt::format("{:+.1f}%", 100 * (predicted / measured - 1));
}

void print_unedited(const fs::path& folder) {
  fmt::println("| Trace | Steps | Worst step's error | Delays kept |\n|---|---|---|---|");
  std::vector<fs::path> paths(fs::directory_iterator(folder), {});
  paths.insert(paths.end(), fs::directory_iterator(folder / "edge"), {});
  std::erase(paths, folder / "edge");
  std::ranges::sort(paths);
  for (const fs::path& path : paths) {
    const Trace trace = import_trace(path);
    const reports::Ledger ledger(trace);
    if (!ledger.steps_marked() || std::ranges::none_of(ledger.devices(), &reports::DeviceLedger::worked))
      continue;
    const reports::ReplayGraph graph(ledger);
    const reports::Edit nothing(graph);
    const reports::Replay replay = reports::Replay::of(nothing).value();
    fmt::println("| `{}` | {} | {:.2f}% | {:.1f}% |", path.stem().stem().native(), replay.steps_ns(0).size(),
                 100 * replay.worst_step_change(), 100 * replay.unexplained_share());
  }
}

void print_loader_fix(const fs::path& folder) {
  const Trace before = import_trace(folder / "resnet50-workers-0");
  const reports::StepTimes after = explained(import_trace(folder / "resnet50-workers-4")).step_ns.value();
  const double predicted = predicted_ns(before, "input=free").value();
  fmt::println(
      "\n| `resnet50-workers-0` | Predicted with `input=free` | `resnet50-workers-4` | Error "
      "|\n|---|---|---|---|");
  for (const auto& [name, ns] : {std::pair("mean", after.mean), {"median", after.median}}) {
    fmt::println("| {} | {} | {} {} | {} |", format_duration(explained(before).step_ns.value().mean),
                 format_duration(predicted), name, format_duration(ns), error_of(predicted, ns));
  }
}

/// A fix, and the edit that stands for it.
struct Rerun {
  std::string label;
  std::string scenario;
  std::vector<int> devices;
  std::vector<std::string> settings;
  std::string option;
  std::array<std::string, 2> values;  // The faulty one, then the fix.
  std::string question;
  bool simulated = false;
};

std::vector<Rerun> reruns() {
  return {
      {"No summaries",
       "summary-overhead",
       {1, 2},
       {"steps=20"},
       "summary_every",
       {"1", "0"},
       "remove=summary-overhead"},
      {"No dense table update",
       "cpu-embedding",
       {1, 2},
       {"model.rows=100000", "steps=10"},
       "optimizer",
       {"adam", "lazy-adam"},
       "skip=embedding_update"},
      {"No wait for input", "input-bound", {1, 2}, {"steps=20"}, "source_size", {"640", "0"}, "input=free"},
      {"No summaries, with a slow loader behind them",
       "summary-overhead",
       {1},
       {"steps=30", "data_format=jpeg", "source_size=1400", "dataset_size=16"},
       "summary_every",
       {"1", "0"},
       "remove=summary-overhead"},
      {"No dense table update, with a summary writer behind it (simulated)",
       "cpu-embedding",
       {1},
       {"model.rows=40000", "model.filters=768", "batch_per_device=32", "steps=40", "summary_every=1",
        "background_summaries=true"},
       "optimizer",
       {"adam", "lazy-adam"},
       "skip=embedding_update",
       true},
  };
}

Trace train(const Rerun& rerun, int devices, const std::string& value) {
  scenarios::SweepRequest request{.devices = {devices},
                                  .options = {scenarios::parse_axis(rerun.option, {value})}};
  for (const std::string& setting : rerun.settings) {
    const size_t equals = setting.find('=');
    request.options.push_back(scenarios::parse_axis(setting.substr(0, equals), {setting.substr(equals + 1)}));
  }
  const test::TempFolder temporary;
  const scenarios::ResultFolder folder(temporary.path(), rerun.scenario);
  const scenarios::Scenario scenario = scenarios::load_scenario(rerun.scenario);
  const auto sweep_on = [&](scenarios::PointRunner&& runner) {
    scenarios::SweepProgress silent;
    return scenarios::Sweep(scenario, request, runner, {}).run(folder, silent);
  };
  const reports::Report report = rerun.simulated
                                     ? sweep_on(scenarios::Simulator(scenario, {}))
                                     : sweep_on(scenarios::BackendRunner(*engine::make_cpu_backend()));
  if (!report.failures.empty()) throw RunError(report.failures.front().error);
  return import_trace(folder.path() / report.runs.at(0).label.trace_file);
}

/// Half the range of the middle half of the values, as a share of their median.
double noise_of(std::vector<double> values) {
  std::ranges::sort(values);
  const size_t quarter = values.size() / 4;
  return (values[values.size() - 1 - quarter] - values[quarter]) / 2 / median(values);
}

void print_rerun(const Rerun& rerun, int devices) {
  std::vector<double> faulty_ns;
  std::vector<double> predictions_ns;
  std::vector<double> fixed_ns;
  std::vector<std::string> top_causes;
  for (int repeat = 0; repeat < rerun_repeats; ++repeat) {
    const Trace faulty = train(rerun, devices, rerun.values[0]);
    fixed_ns.push_back(explained(train(rerun, devices, rerun.values[1])).step_ns.value().mean);
    const reports::Run run = explained(faulty);
    faulty_ns.push_back(run.step_ns.value().mean);
    if (const std::optional<double> ns = predicted_ns(faulty, rerun.question)) predictions_ns.push_back(*ns);
    top_causes.push_back(run.findings.empty() ? "none"
                                              : fmt::format("`{}` {:.0f}%", run.findings[0].cause,
                                                            100 * run.findings[0].share));
  }
  const double fixed = median(fixed_ns);
  std::string predicted = "cannot tell";
  std::string error;
  if (predictions_ns.size() == faulty_ns.size()) {
    predicted = format_duration(median(predictions_ns));
    error = error_of(median(predictions_ns), fixed);
  }
  fmt::println("| {} | `{}` | {} | {} | {} | {} | {} | {} | ±{:.1f}% |", rerun.label, rerun.question, devices,
               top_causes[median_index(faulty_ns)], format_duration(median(faulty_ns)), predicted,
               format_duration(fixed), error, 100 * noise_of(fixed_ns));
}

void print_tables(const fs::path& traces) {
  print_unedited(traces / "pytorch");
  print_loader_fix(traces / "pytorch");
  fmt::println(
      "\n| Fix | Edit | Devices | Top cause | Faulty | Predicted | Rerun | Error | Noise "
      "|\n|---|---|---|---|---|---|---|---|---|");
  for (const Rerun& rerun : reruns()) {
    for (const int devices : rerun.devices) print_rerun(rerun, devices);
  }
}

}  // namespace
}  // namespace scalescope

int main(int count, char** words) {
  try {
    if (count != 2) throw scalescope::InputError("usage: what_if_accuracy FOLDER_OF_REAL_TRACES");
    scalescope::print_tables(words[1]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
