#include "reports/open/results.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <ranges>
#include <string>
#include <system_error>
#include <utility>

#include "reports/analysis/causes/causes.h"
#include "reports/analysis/ledger/ledger.h"
#include "reports/model/json/read_report.h"
#include "reports/open/long_recording.h"
#include "reports/open/recorded_command.h"
#include "support/error.h"
#include "support/io/input_stream.h"
#include "support/text/text.h"

namespace scalescope {
namespace {

namespace fs = std::filesystem;

/// A result folder is opened by its report, and not by its traces.
bool has_report(std::span<const fs::path> paths) {
  std::error_code ignored;
  return paths.size() == 1 && fs::exists(paths.front() / "report.json", ignored);
}

Imported import_results(std::span<const fs::path> paths) {
  if (!has_report(paths)) return import_paths(paths);
  const fs::path report = paths.front() / "report.json";
  return ReportText{report, read_text(report, reports::max_report_bytes)};
}

fs::path absolute_path(const fs::path& path) {
  return fs::absolute(path).lexically_normal();
}

/// For a report with no fingerprint: whether the trace has the work that it counted, where it says. Aligning
/// clocks that drift may have changed times by up to a thousandth.
bool resembles_trace_of(const Trace& trace, const reports::Run& run) {
  const auto states_work = [](const reports::LedgerRow& row) { return row.recorded.busy_ns > 0; };
  if (std::ranges::none_of(run.ledger, states_work)) return true;
  const double tolerance = trace.ranks().size() > 1 ? 1e-3 : 0;
  const auto count_in = [](const reports::RecordedWork& work) {
    return work.kernel + work.collective + work.copy + work.memset;
  };
  const reports::Ledger ledger(trace, run.devices);
  for (const reports::LedgerRow& row : run.ledger | std::views::filter(states_work)) {
    const auto same_work = [&](const reports::DeviceLedger& device) {
      const reports::LedgerRow& found = device.totals;
      return found.rank == row.rank && found.device == row.device &&
             count_in(found.recorded) == count_in(row.recorded) &&
             std::abs(static_cast<double>(found.recorded.busy_ns) /
                          static_cast<double>(row.recorded.busy_ns) -
                      1) <= tolerance;
    };
    if (std::ranges::none_of(ledger.devices(), same_work)) return false;
  }
  return run.sketch.rows.empty() ||
         std::ranges::any_of(ledger.devices(), [&](const reports::DeviceLedger& device) {
           return !device.step_bounds_ns.empty() && device.step_bounds_ns.front() <= run.sketch.end_ns &&
                  run.sketch.start_ns <= device.step_bounds_ns.back();
         });
}

/// The first release stored no titles.
void add_missing_titles(reports::Report& report) {
  for (reports::Run& run : report.runs) {
    for (reports::Finding& finding : run.findings) {
      if (finding.title.empty()) finding.title = plain_title(finding);
    }
  }
}

}  // namespace

Results Results::unexplained(std::span<const fs::path> paths) {
  Results results;
  results.read(paths);
  return results;
}

void Results::read(std::span<const fs::path> paths) {
  named_.assign(paths.begin(), paths.end());
  if (!has_report(paths) && is_long_recording(paths)) {
    report_ = reports::explain(read_long_recording(paths, {}));
    report_.title = report_.runs.front().label.name;
    return;
  }
  Imported imported = import_results(paths);
  if (const auto* stored = std::get_if<ReportText>(&imported)) {
    report_file_ = stored->path;
    report_ = reports::parse_report(stored->text, report_file_.native());
    report_.command = shareable_command(report_.command);
    add_missing_titles(report_);
    return;
  }
  LabelledTrace read = label_trace(paths, std::move(imported));
  recording_ = std::make_shared<const Trace>(std::move(read.trace));
  reports::Run& run = report_.runs.emplace_back();
  run.label = std::move(read.label);
  run.source = recording_->info().source;
  report_.title = run.label.name;
  is_explained_ = false;
}

Results Results::explained() && {
  if (!std::exchange(is_explained_, true)) {
    report_ = reports::explain({report_.runs.front().label, reports::digest_trace(*recording_, {})});
    report_.title = report_.runs.front().label.name;
  }
  return std::move(*this);
}

/// A trace that is no longer where the report says may have travelled with it.
std::vector<fs::path> Results::trace_paths(const reports::Run& run) const {
  std::vector<fs::path> paths(run.label.trace_files.begin(), run.label.trace_files.end());
  if (!run.label.trace_file.empty()) paths = {run.label.trace_file};
  std::error_code ignored;
  const fs::path folder = fs::weakly_canonical(fs::absolute(report_file_, ignored), ignored).parent_path();
  for (fs::path& path : paths) {
    const fs::path stated = folder / path;
    const fs::path beside = folder / (stated.has_filename() ? stated : stated.parent_path()).filename();
    path = !fs::exists(stated, ignored) && fs::exists(beside, ignored) ? beside : stated;
  }
  return paths;
}

std::shared_ptr<const Trace> Results::open_trace(size_t run) const {
  if (recording_) return recording_;
  const reports::Run& wanted = report_.runs.at(run);
  const std::string name = quote(wanted.label.name);
  const std::vector<fs::path> paths = trace_paths(wanted);
  if (paths.empty()) throw InputError(fmt::format("the report names no trace for {}", name));
  for (const fs::path& path : paths) {
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored) || fs::is_directory(path, ignored)) continue;
    throw InputError(fmt::format("the trace of {} is no longer at {}; put it beside the report", name,
                                 quote(path.native())));
  }
  // Another recording under the same name would be drawn beside findings that are not its own.
  LabelledTrace read = label_trace(paths, import_paths(paths));
  const std::string& fingerprint = wanted.label.trace_fingerprint;
  if (fingerprint.empty() ? !resembles_trace_of(read.trace, wanted)
                          : fingerprint != read.label.trace_fingerprint) {
    throw InputError(fmt::format("{} is not the trace that {} was explained from; it has changed since",
                                 quote(paths.front().native()), name));
  }
  return std::make_shared<const Trace>(std::move(read.trace));
}

std::vector<fs::path> Results::inputs() const {
  if (report_file_.empty()) return named_;
  std::vector<fs::path> paths{report_file_};
  for (const reports::Run& run : report_.runs) std::ranges::move(trace_paths(run), std::back_inserter(paths));
  return paths;
}

reports::RunLabel label_for(std::span<const fs::path> paths) {
  // Several files go by their folder's name.
  fs::path named = absolute_path(paths.front());
  if (paths.size() > 1 || !named.has_filename()) named = named.parent_path();
  reports::RunLabel label{.name = named.filename()};
  if (paths.size() == 1) {
    label.trace_file = absolute_path(paths.front());
  } else {
    std::ranges::transform(paths, std::back_inserter(label.trace_files), absolute_path);
  }
  return label;
}

LabelledTrace label_trace(std::span<const fs::path> paths, Imported imported) {
  ImportedRun run = require_run(std::move(imported));
  LabelledTrace read{std::move(run.trace), label_for(paths)};
  read.label.trace_fingerprint = run.fingerprint.text();
  return read;
}

reports::LabelledDigest read_recording(std::span<const fs::path> paths, const reports::RunFacts& facts) {
  if (is_long_recording(paths)) return read_long_recording(paths, facts);
  LabelledTrace read = label_trace(paths, import_paths(paths));
  return {std::move(read.label), reports::digest_trace(read.trace, facts)};
}

}  // namespace scalescope
