#pragma once

// From the paths that a user names to a report and its traces.

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "probes/import/import.h"
#include "reports/analysis/explain.h"
#include "reports/model/report.h"
#include "trace/model/trace.h"

namespace scalescope {

/// A report, and the way to its traces. Cheap to share: its methods may be called from any thread.
class Results {
 public:
  /// Opens a result folder, a report, or the ranks of one run, which are then explained. Throws InputError.
  explicit Results(std::span<const std::filesystem::path> paths) : Results(unexplained(paths).explained()) {}
  explicit Results(const std::filesystem::path& path) : Results(std::span(&path, 1)) {}

  /// The same, but of a trace the report has only the run's label and source, so the trace can be shown
  /// sooner.
  static Results unexplained(std::span<const std::filesystem::path> paths);
  bool is_explained() const { return is_explained_; }
  Results explained() &&;

  const reports::Report& report() const { return report_; }

  /// Reads the trace of report().runs[run]; keep the pointer, since another call reads it again. Throws
  /// InputError if it was moved or replaced, which leaves the report as good as before. Its ledger is
  /// reports::Ledger(*trace, run.devices).
  std::shared_ptr<const Trace> open_trace(size_t run) const;

  /// The report's file and its traces: what an output must not replace.
  std::vector<std::filesystem::path> inputs() const;

 private:
  Results() = default;
  void read(std::span<const std::filesystem::path> paths);
  std::vector<std::filesystem::path> trace_paths(const reports::Run& run) const;

  reports::Report report_;
  bool is_explained_ = true;
  std::vector<std::filesystem::path> named_;
  std::filesystem::path report_file_;       // Empty if traces were named,
  std::shared_ptr<const Trace> recording_;  // and then this is what they held, unless it is a long recording.
};

struct LabelledTrace {
  Trace trace;
  reports::RunLabel label;  // By which a report finds the files again, and knows that they are the same.
};

/// Names a run after its files or their folder, with no fingerprint.
reports::RunLabel label_for(std::span<const std::filesystem::path> paths);

/// Takes what was imported from `paths`. Throws InputError if that is no run.
LabelledTrace label_trace(std::span<const std::filesystem::path> paths, Imported imported);

/// Reads the ranks of one run, keeping only their digest.
reports::LabelledDigest read_recording(std::span<const std::filesystem::path> paths,
                                       const reports::RunFacts& facts);

}  // namespace scalescope
