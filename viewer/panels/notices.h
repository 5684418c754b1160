#pragma once

// What stands in for a view that has nothing to show yet.

#include <string_view>

#include "viewer/session/session.h"
#include "viewer/ui/ui.h"

namespace scalescope::viewer {

/// An invitation to open a file. Returns whether the user wants to choose one.
bool draw_invitation(Ui& ui, std::string_view title, std::string_view text);
/// The session must be loading.
void draw_progress(Ui& ui, Session& session);
/// A line above what can be shown before the findings are known.
void draw_explaining(Ui& ui, Session& session);
/// The progress of the view's traces, or why they could not be read.
void draw_missing_traces(Ui& ui, Session& session);
/// Why a path did not open, until it is dismissed.
void draw_message(Ui& ui, Session& session);

}  // namespace scalescope::viewer
