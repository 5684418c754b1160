#pragma once

// Pieces that flow with ImGui's cursor. A `const char*` is one of our own literals, which ImGui may take as
// an id; a string_view is only ever drawn.

#include <imgui.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reports/model/report.h"
#include "viewer/layout/wording.h"
#include "viewer/ui/painter.h"
#include "viewer/ui/ui.h"

namespace scalescope::viewer {

/// Takes this much room at the cursor. A width of 0 is all that is left, and so is a height of 0.
Rect reserve(float width, float height);
/// Makes a rectangle an item that takes clicks, and says whether it was clicked.
bool clickable(const char* id, const Rect& rect, ImGuiButtonFlags buttons = ImGuiButtonFlags_MouseButtonLeft);

/// One line, cut short if there is no room. With another alignment than left it takes all the width.
void label(const Ui& ui, std::string_view text, Font font, ImU32 colour, TextAlign align = TextAlign::left);
/// Text that wraps at `width`, or at the edge of the window if that is 0.
void paragraph(const Ui& ui, std::string_view text, Font font, ImU32 colour, float width = 0);
/// A tinted label with round ends.
void pill(const Ui& ui, std::string_view text, ImU32 colour);
/// Where a run's figures come from.
void source_badge(const Ui& ui, Source source);
/// Continues the line if `width` more fits on it.
void same_line_if_fits(const Ui& ui, float width, float gap_points);

/// Both leave a landmark named as they read.
bool button(Ui& ui, const char* text);
bool primary_button(Ui& ui, const char* text);

/// A drop-down list. Returns what the user chose in this frame.
std::optional<size_t> choice(Ui& ui, const char* id, float width, std::span<const std::string> items,
                             size_t current);

struct LegendEntry {
  std::string_view text;
  ImU32 colour;
};
void legend(const Ui& ui, std::span<const LegendEntry> entries);
/// A legend of the buckets that hold enough of these runs' time to be seen.
/// With no runs, all buckets.
void bucket_legend(const Ui& ui, std::initializer_list<const reports::Run*> runs);
/// A bar of the buckets side by side, labelled with their shares where there is room.
void paint_stack(const Ui& ui, const Rect& bar, const reports::PerBucket<double>& ns);
/// The fill of a step's bar, which flags a slow step.
ImU32 step_colour(const Ui& ui, double step_ns, double typical_ns);
/// Each bucket's time and share.
std::vector<LabelledValue> facts_of_buckets(const reports::PerBucket<double>& ns);

void fact_list(const Ui& ui, std::span<const LabelledValue> facts);
void tooltip(const Ui& ui, std::string_view title, std::span<const LabelledValue> facts = {});

/// A raised panel around `content`. A width of 0 is all that is left; a height of 0 fits the content.
void card(const Ui& ui, const char* id, ImVec2 size, const std::function<void()>& content);
void card_title(const Ui& ui, std::string_view title, std::string_view detail = "");
/// A modal window in the middle, which Escape closes. `content` returns whether it should stay open.
void dialog(const Ui& ui, const char* id, ImVec2 size, bool& open, const std::function<bool()>& content);

}  // namespace scalescope::viewer
