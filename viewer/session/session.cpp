#include "viewer/session/session.h"

#include <algorithm>
#include <utility>

#include "reports/compare/compare.h"
#include "reports/open/choose_run.h"
#include "reports/present/charts/device_rows.h"
#include "reports/present/wording/headline.h"
#include "support/error.h"

namespace scalescope::viewer {
namespace {

RunRef sibling(const RunRef& of, const reports::Run& run) {
  return {of.document, static_cast<size_t>(&run - of.report().runs.data())};
}

/// The same configuration in another document, or else its leading run.
RunRef counterpart(const RunRef& run, const Document& other) {
  try {
    for (const reports::RunPair& pair : reports::compare_reports(run.report(), other->report()).pairs) {
      if (pair.a == run.index) return {other, pair.b};
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): no runs match, and the user can choose.
  }
  return {other, other->report().lead};
}

/// On the first device that the finding singles out, if any.
StepPlace place_of_stall(const reports::Run& run, const reports::Finding& finding, size_t step) {
  // The trace of a long job has only the steps of one finding's example.
  if (const auto example = finding.figures.find("example_first_step"); example != finding.figures.end()) {
    const auto first = static_cast<size_t>(example->second);
    const auto stall = std::ranges::lower_bound(finding.steps, first);
    const bool in_trace =
        std::ranges::any_of(finding.evidence, [](const auto& each) { return each.place.has_value(); });
    step = in_trace && stall != finding.steps.end() ? *stall - first : SIZE_MAX;
  }
  return {step, reports::singles_out(run, finding) ? std::optional(finding.culprits.front()) : std::nullopt};
}

}  // namespace

void Session::open(std::vector<std::filesystem::path> paths, std::string run) {
  if (paths.empty()) return;
  message_.clear();
  wanted_run_ = std::move(run);
  const bool preview = previews_ && documents_.empty() && paths.size() == 1;
  opening_.emplace([paths = std::move(paths), preview](Progress& progress) {
    return preview ? std::vector{open_unexplained(paths.front(), progress)} : open_documents(paths, progress);
  });
}

void Session::adopt(const std::vector<Document>& documents) {
  documents_.insert(documents_.end(), documents.begin(), documents.end());
  RunRef first{documents.front(), documents.front()->report().lead};
  try {
    if (!wanted_run_.empty()) first.index = choose_run(first.report(), wanted_run_);
  } catch (const InputError& error) {
    message_ = error.what();
  }
  show_run(first);
}

void Session::finish_loading() {
  do {
    update(std::chrono::seconds(1));
  } while (loading());
}

void Session::update(std::chrono::milliseconds patience) {
  if (opening_) {
    opening_->poll(patience);
    if (opening_->running()) return;
    message_ = opening_->error();
    if (opening_->value()) adopt(*opening_->value());
    opening_.reset();
  }
  if (needs_timeline() && current_.document) advance_timeline(patience);
  if (explaining()) return advance_explanation(patience);
  if (view_ == ViewKind::compare && b_.document) {
    if (!pair_) pair_.emplace([a = a_, b = b_](Progress& progress) { return load_pair(a, b, progress); });
    pair_->poll(patience);
  }
}

void Session::advance_explanation(std::chrono::milliseconds patience) {
  if (!explanation_) {
    if (needs_timeline() && timeline_->running()) return;  // The first picture gets all the cores.
    explanation_.emplace(
        [document = documents_.front()](Progress& progress) { return explain_document(document, progress); });
    return;
  }
  explanation_->poll(patience);
  if (explanation_->running()) return;
  if (!explanation_->value()) {
    message_ = explanation_->error();
    return close_unexplained();
  }
  const bool shown = current_.document == documents_.front();
  documents_.front() = *explanation_->value();
  explanation_.reset();
  if (shown) {
    current_.document = documents_.front();
    if (!timeline_was_shown_ && !step_) start_on_stall();
    if (replaying().predicted) drop_timeline();
  }
  choose_pair();
  update(patience);
}

void Session::close_unexplained() {
  explanation_.reset();
  documents_.erase(documents_.begin());
  drop_timeline();
  current_ = {};
  compare({}, {});
  if (!documents_.empty()) show_run({documents_.front(), documents_.front()->report().lead});
}

void Session::advance_timeline(std::chrono::milliseconds patience) {
  if (!timeline_) {
    timeline_.emplace(
        [run = current_, predicted = replaying().predicted, finding = finding_](Progress& progress) {
          return predicted ? load_prediction(run, finding, progress) : load_timeline(run, progress);
        });
  }
  timeline_->poll(patience);
  if (view_ == ViewKind::tables && timeline()) {
    if (!tables_) {
      tables_.emplace([shown = timeline(), devices = current_.run().devices](Progress& progress) {
        progress.begin("Adding up the kernels", 1);
        return make_work_tables(reports::Ledger(shown->trace(), devices));
      });
    }
    tables_->poll(patience);
  }
  if (!replaying_.critical_path || !timeline()) return;
  if (!critical_path_) {
    critical_path_.emplace([shown = timeline(), devices = current_.run().devices](Progress& progress) {
      progress.begin("Finding the critical path", 1);
      return find_critical_path(reports::Ledger(shown->trace(), devices));
    });
  }
  critical_path_->poll(patience);
}

void Session::drop_timeline() {
  critical_path_.reset();
  tables_.reset();
  slice_ = no_id;
  timeline_.reset();
}

std::optional<double> Session::ceiling() const {
  if (!current_.document || finding_ >= current_.run().findings.size()) return std::nullopt;
  return current_.run().findings[finding_].speedup_if_removed;
}

void Session::show_view(ViewKind view) {
  view_ = view;
  if (view == ViewKind::ranks || view == ViewKind::tables)
    show_replay({.critical_path = replaying_.critical_path});
}

void Session::show_replay(ReplayDisplay replaying) {
  if (replaying.predicted != replaying_.predicted) drop_timeline();
  replaying_ = replaying;
}

const CriticalPath* Session::critical_path() const {
  return replaying_.critical_path && critical_path_ && critical_path_->value() ? &*critical_path_->value()
                                                                               : nullptr;
}

std::optional<Progress::Status> Session::loading() const {
  if (opening_) return opening_->stage();
  if (needs_timeline() && timeline_ && timeline_->running()) return timeline_->stage();
  if (view_ == ViewKind::timeline && replaying_.critical_path && critical_path_ && critical_path_->running())
    return critical_path_->stage();
  if (view_ == ViewKind::tables && tables_ && tables_->running()) return tables_->stage();
  if (view_ == ViewKind::compare && pair_ && pair_->running()) return pair_->stage();
  if (explanation_) return explanation_->stage();
  return std::nullopt;
}

void Session::cancel() {
  if (opening_) return opening_.reset();
  if (explaining()) return close_unexplained();
  if (needs_timeline() && timeline_) timeline_->cancel();
  if (view_ == ViewKind::tables && tables_) tables_->cancel();
  if (view_ == ViewKind::compare && pair_) pair_->cancel();
}

void Session::show_run(const RunRef& run) {
  if (run == current_) return;
  current_ = run;
  finding_ = 0;
  evidence_.reset();
  step_.reset();
  timeline_was_shown_ = false;
  start_on_stall();
  drop_timeline();
  choose_pair();
}

void Session::start_on_stall() {
  const reports::Run& run = current_.run();
  if (run.findings.empty() || run.findings.front().steps.empty()) return;
  step_ = place_of_stall(run, run.findings.front(), reports::slowest_step_of(run, run.findings.front()));
}

/// A is the earlier state: the document opened first, the run without the fix, or the baseline.
void Session::choose_pair() {
  if (explaining()) return;
  const reports::Report& report = current_.report();
  const reports::Run& run = current_.run();
  if (documents_.size() > 1) {
    if (current_.document == documents_[0]) return compare(current_, counterpart(current_, documents_[1]));
    return compare(counterpart(current_, documents_[0]), current_);
  }
  if (const reports::Run* fix = reports::best_fix_of(report, run))
    return compare(current_, sibling(current_, *fix));
  const std::string_view against =
      run.measured_gain ? std::string_view(run.measured_gain->against) : reports::baseline_name(run);
  const reports::Run* earlier = against.empty() ? nullptr : reports::find_run(report, against);
  if (earlier && earlier != &run) return compare(sibling(current_, *earlier), current_);
  if (report.runs.size() == 1) return compare(current_, {});
  compare(current_, {current_.document, (current_.index + 1) % report.runs.size()});
}

void Session::compare(RunRef a, RunRef b) {
  if (a == a_ && b == b_) return;
  a_ = std::move(a);
  b_ = std::move(b);
  pair_.reset();
}

void Session::show_evidence(size_t finding, const reports::TraceSpan& place) {
  show_replay({.critical_path = replaying_.critical_path});  // Evidence is in the recording.
  finding_ = finding;
  evidence_ = place;
  step_.reset();
  view_ = ViewKind::timeline;
}

std::optional<reports::TraceSpan> Session::take_evidence() {
  return std::exchange(evidence_, std::nullopt);
}

void Session::show_step(const StepPlace& place) {
  show_replay({.critical_path = replaying_.critical_path});
  step_ = place;
  evidence_.reset();
  view_ = ViewKind::timeline;
}

void Session::show_stall(size_t finding, size_t step) {
  show_step(place_of_stall(current_.run(), current_.run().findings[finding], step));
  finding_ = finding;
}

std::optional<StepPlace> Session::take_step() {
  timeline_was_shown_ = true;
  return std::exchange(step_, std::nullopt);
}

void Session::show_slice(SliceId slice) {
  slice_ = slice;
  evidence_.reset();
  step_.reset();
  view_ = ViewKind::timeline;
}

SliceId Session::take_slice() {
  return std::exchange(slice_, no_id);
}

const WorkTables* Session::tables() const {
  return tables_ && tables_->value() ? &*tables_->value() : nullptr;
}

std::shared_ptr<const Timeline> Session::timeline() const {
  return timeline_ ? timeline_->value().value_or(nullptr) : nullptr;
}

const TracePair* Session::traces() const {
  return pair_ && pair_->value() ? &*pair_->value() : nullptr;
}

std::string Session::trace_error() const {
  if (view_ == ViewKind::tables && tables_) return tables_->error();
  if (needs_timeline() && timeline_) return timeline_->error();
  return view_ == ViewKind::compare && pair_ ? pair_->error() : "";
}

void Session::retry_traces() {
  if (needs_timeline()) {
    replaying_.predicted = false;
    drop_timeline();
  }
  if (view_ == ViewKind::compare) pair_.reset();
}

}  // namespace scalescope::viewer
