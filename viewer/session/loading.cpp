#include "viewer/session/loading.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <system_error>
#include <utility>

#include "reports/analysis/findings.h"
#include "reports/analysis/ledger/ledger.h"
#include "reports/model/phrases.h"
#include "support/error.h"
#include "support/text/text.h"

namespace scalescope::viewer {
namespace {

/// A trace with its ledger, which takes more memory than the trace and is kept no longer than needed.
class TraceWithLedger {
 public:
  TraceWithLedger(const RunRef& run, Progress& progress, float from, float until)
      : trace_(read(run, progress, (from + until) / 2)), ledger_(account(*trace_, run, progress, until)) {}

  const reports::Ledger& ledger() const { return ledger_; }
  std::shared_ptr<const Timeline> index() const { return std::make_shared<const Timeline>(trace_, ledger_); }

 private:
  static std::shared_ptr<const Trace> read(const RunRef& run, Progress& progress, float until) {
    progress.begin("Reading the trace of " + quote(run.run().label.name), until);
    return run.document->open_trace(run.index);
  }
  static reports::Ledger account(const Trace& trace, const RunRef& run, Progress& progress, float until) {
    progress.begin("Accounting for " + reports::counted(trace.slice_count(), "event"), until);
    return reports::Ledger(trace, run.run().devices);
  }

  std::shared_ptr<const Trace> trace_;
  reports::Ledger ledger_;
};

bool is_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

Document document_of(Results results, const std::filesystem::path& path) {
  auto document = std::make_shared<const Results>(std::move(results));
  const reports::Report& report = document->report();
  if (!report.runs.empty()) return document;
  throw InputError(
      fmt::format("no run of {} finished{}", quote(path.native()),
                  report.failures.empty() ? "" : ": " + printable(report.failures.front().error)));
}

}  // namespace

std::vector<Document> open_documents(std::span<const std::filesystem::path> paths, Progress& progress) {
  if (paths.size() > 1 && std::ranges::none_of(paths, is_folder)) {
    progress.begin("Reading " + reports::counted(std::ssize(paths), "file"), 1);
    try {
      return {std::make_shared<const Results>(paths)};
    } catch (const InputError&) {
      // They are not one run. A file that is at fault by itself says so below.
      progress.begin("Reading the files one by one", 0);
    }
  }
  std::vector<Document> documents;
  for (const std::filesystem::path& path : paths) {
    progress.begin("Reading " + quote(path.native()),
                   static_cast<float>(documents.size() + 1) / static_cast<float>(paths.size()));
    documents.push_back(document_of(Results(path), path));
  }
  return documents;
}

Document open_unexplained(const std::filesystem::path& path, Progress& progress) {
  progress.begin("Reading " + quote(path.native()), 1);
  return document_of(Results::unexplained(std::span(&path, 1)), path);
}

Document explain_document(const Document& document, Progress& progress) {
  progress.begin("Looking for the causes", 1);
  return std::make_shared<const Results>(Results(*document).explained());
}

std::shared_ptr<const Timeline> load_timeline(const RunRef& run, Progress& progress) {
  const TraceWithLedger accounted(run, progress, 0, 0.85f);
  progress.begin("Laying out the rows", 1);
  return accounted.index();
}

std::shared_ptr<const Timeline> load_prediction(const RunRef& run, size_t finding, Progress& progress) {
  const TraceWithLedger recorded(run, progress, 0, 0.5f);
  progress.begin("Replaying it without the cause", 0.85f);
  std::optional<Trace> replayed = timeline_without(recorded.ledger(), run.run().findings[finding]);
  if (!replayed) throw InputError("this trace cannot be replayed without that cause");
  progress.begin("Laying out the rows", 1);
  const auto trace = std::make_shared<const Trace>(std::move(*replayed));
  return std::make_shared<const Timeline>(trace, reports::Ledger(*trace, run.run().devices));
}

TracePair load_pair(const RunRef& a, const RunRef& b, Progress& progress) {
  const TraceWithLedger first(a, progress, 0, 0.4f);
  const TraceWithLedger second(b, progress, 0.4f, 0.8f);
  progress.begin("Comparing the kernels", 1);
  return {first.index(), second.index(), reports::compare_kernels(first.ledger(), second.ledger())};
}

}  // namespace scalescope::viewer
