#pragma once

#include <optional>

#include "viewer/interface/options.h"
#include "viewer/panels/compare/compare_view.h"
#include "viewer/panels/file_chooser.h"
#include "viewer/panels/overview/overview.h"
#include "viewer/panels/plan_view.h"
#include "viewer/panels/ranks/ranks_view.h"
#include "viewer/panels/tables/tables_view.h"
#include "viewer/panels/timeline/timeline_view.h"
#include "viewer/panels/top_bar.h"
#include "viewer/session/session.h"
#include "viewer/ui/ui.h"

namespace scalescope::viewer {

/// The viewer with no window around it: ImGui's input goes in, and its draw data comes out.
class App {
 public:
  /// Starts to open the paths.
  explicit App(const ViewOptions& options);

  /// The caller has set ImGui's display size and time step.
  void build_frame();

  Ui& ui() { return ui_; }
  Session& session() { return session_; }
  /// Null until the current run's timeline has been shown.
  Explorer* explorer() { return timeline_ ? &timeline_->explorer() : nullptr; }
  const CompareView& compare_view() const { return compare_; }

 private:
  void handle_keys();
  void draw_view();
  void draw_timeline();
  void draw_ranks();
  void draw_tables();

  Ui ui_;
  Session session_;
  Dialogs dialogs_;
  FileChooser chooser_;
  Overview overview_;
  std::optional<TimelineView> timeline_;
  std::optional<RanksView> ranks_;
  std::optional<TablesView> tables_;
  CompareView compare_;
  std::optional<PlanView> plan_;  // Shown until a run is opened.
};

}  // namespace scalescope::viewer
