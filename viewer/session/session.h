#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "viewer/interface/options.h"
#include "viewer/layout/critical_path.h"
#include "viewer/layout/work_tables.h"
#include "viewer/session/loading.h"
#include "viewer/session/task.h"

namespace scalescope::viewer {

/// What is open, which run and view are shown, and the loading that they need.
class Session {
 public:
  /// With `previews`, the first trace is drawn before it has been explained.
  explicit Session(bool previews = true) : previews_(previews) {}

  /// Adds to what is open, in the background, and shows the first of it, or the run that `run` names.
  void open(std::vector<std::filesystem::path> paths, std::string run = "");
  /// Starts what the view needs and collects what has finished.
  void update(std::chrono::milliseconds patience = {});
  /// Starts what the view needs, and waits for all of it.
  void finish_loading();
  /// What is being loaded for the view, if anything.
  std::optional<Progress::Status> loading() const;
  bool opening() const { return opening_.has_value(); }
  /// Whether the first document still lacks its findings, and with them the overview and the comparison.
  bool explaining() const { return !documents_.empty() && !documents_.front()->is_explained(); }
  void cancel();

  /// Why the last open() failed; empty if it did not.
  const std::string& message() const { return message_; }
  void dismiss_message() { message_.clear(); }

  std::span<const Document> documents() const { return documents_; }
  /// The run that is shown. There must be a document.
  const RunRef& current() const { return current_; }
  /// Shows a run, and picks the run to compare it with.
  void show_run(const RunRef& run);
  ViewKind view() const { return view_; }
  /// The map of ranks and the tables are always of the recording, so they leave a predicted timeline.
  void show_view(ViewKind view);
  bool needs_timeline() const {
    return view_ == ViewKind::overview ? explaining() : view_ != ViewKind::compare;
  }

  /// The finding of the current run that the timeline explains, if it has that many.
  size_t finding() const { return finding_; }
  void show_evidence(size_t finding, const reports::TraceSpan& place);
  /// The place that the timeline should go to, once.
  std::optional<reports::TraceSpan> take_evidence();
  /// Opens the timeline on a step. A run whose top finding is a stall starts on its slowest step.
  void show_step(const StepPlace& place);
  /// The same for one of a stall's steps, under its finding.
  void show_stall(size_t finding, size_t step);
  /// The step that the timeline should go to, once.
  std::optional<StepPlace> take_step();

  /// Opens the timeline on a slice of timeline().
  void show_slice(SliceId slice);
  /// The slice that the timeline should go to, once; or no_id.
  SliceId take_slice();
  /// Those of timeline(); null until they have been made.
  const WorkTables* tables() const;

  /// The ceiling of that finding. Without one there is no predicted timeline.
  std::optional<double> ceiling() const;
  ReplayDisplay replaying() const { return {replaying_.critical_path, replaying_.predicted && ceiling()}; }
  void show_replay(ReplayDisplay replaying);
  /// The critical path of timeline(); null unless it is wanted and has been found.
  const CriticalPath* critical_path() const;

  /// `b` has no document when there is nothing to compare with.
  const RunRef& a() const { return a_; }
  const RunRef& b() const { return b_; }
  void compare(RunRef a, RunRef b);

  /// The shown run's timeline and the compared runs' traces are null until they are loaded.
  std::shared_ptr<const Timeline> timeline() const;
  const TracePair* traces() const;
  /// Why the view's traces are not there; empty while they load, or if they are.
  std::string trace_error() const;
  void retry_traces();

 private:
  void advance_explanation(std::chrono::milliseconds patience);
  void close_unexplained();
  void start_on_stall();
  void adopt(const std::vector<Document>& documents);
  void choose_pair();
  void advance_timeline(std::chrono::milliseconds patience);
  void drop_timeline();

  bool previews_;
  bool timeline_was_shown_ = false;
  std::vector<Document> documents_;
  std::string wanted_run_;
  std::string message_;
  RunRef current_;
  RunRef a_;
  RunRef b_;
  ViewKind view_ = ViewKind::overview;
  size_t finding_ = 0;
  std::optional<reports::TraceSpan> evidence_;
  std::optional<StepPlace> step_;
  SliceId slice_ = no_id;
  std::optional<BackgroundTask<std::vector<Document>>> opening_;
  std::optional<BackgroundTask<Document>> explanation_;
  std::optional<BackgroundTask<std::shared_ptr<const Timeline>>> timeline_;
  ReplayDisplay replaying_;
  std::optional<BackgroundTask<CriticalPath>> critical_path_;
  std::optional<BackgroundTask<WorkTables>> tables_;
  std::optional<BackgroundTask<TracePair>> pair_;
};

}  // namespace scalescope::viewer
