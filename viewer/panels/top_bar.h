#pragma once

#include <optional>

#include "viewer/session/session.h"
#include "viewer/ui/ui.h"

namespace scalescope::viewer {

/// Which dialogs are open.
struct Dialogs {
  bool files = false;
  bool keys = false;
};

/// The views, the run with its source badge, and the buttons that are always there.
void draw_top_bar(Ui& ui, Session& session, Dialogs& dialogs);

/// A drop-down list of the runs of all open documents.
std::optional<RunRef> run_choice(Ui& ui, const char* id, float width, const Session& session,
                                 const RunRef& current);

}  // namespace scalescope::viewer
