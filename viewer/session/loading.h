#pragma once

// The slow work that runs behind the window. Each throws InputError.

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "reports/compare/compare.h"
#include "reports/open/results.h"
#include "viewer/layout/timeline.h"
#include "viewer/session/task.h"

namespace scalescope::viewer {

using Document = std::shared_ptr<const Results>;

/// One run of an open document.
struct RunRef {
  Document document;
  size_t index = 0;

  const reports::Report& report() const { return document->report(); }
  const reports::Run& run() const { return report().runs[index]; }
  bool operator==(const RunRef&) const = default;
};

/// Files that are the ranks of one run make one document. Otherwise each path is one, with at least one run.
std::vector<Document> open_documents(std::span<const std::filesystem::path> paths, Progress& progress);

/// One path, which is not explained yet if it is a trace.
Document open_unexplained(const std::filesystem::path& path, Progress& progress);
Document explain_document(const Document& document, Progress& progress);

std::shared_ptr<const Timeline> load_timeline(const RunRef& run, Progress& progress);

/// The run as a replay has it without this finding.
std::shared_ptr<const Timeline> load_prediction(const RunRef& run, size_t finding, Progress& progress);

struct TracePair {
  std::shared_ptr<const Timeline> a;
  std::shared_ptr<const Timeline> b;
  std::vector<reports::KernelChange> kernels;
};
TracePair load_pair(const RunRef& a, const RunRef& b, Progress& progress);

}  // namespace scalescope::viewer
