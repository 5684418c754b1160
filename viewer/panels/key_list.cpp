#include "viewer/panels/key_list.h"

#include <initializer_list>
#include <string_view>
#include <utility>

#include "viewer/ui/widgets.h"

namespace scalescope::viewer {
namespace {

using KeyHelp = std::pair<std::string_view, std::string_view>;

void draw_keys(const Ui& ui, std::string_view title, std::initializer_list<KeyHelp> keys) {
  label(ui, title, strong_font, ui.colours().text);
  const Painter painter(ui);
  Rect rest = reserve(ui.px(410), ui.px(22) * static_cast<float>(keys.size()) + ui.px(8));
  for (const auto& [key, meaning] : keys) {
    Rect line = rest.cut_top(ui.px(22));
    painter.text(line.cut_left(ui.px(170)), key, small_strong_font, ui.colours().accent);
    painter.text(line, meaning, small_font, ui.colours().text);
  }
}

}  // namespace

void draw_key_list(Ui& ui, bool& open) {
  dialog(ui, "keys", {870, 0}, open, [&] {
    ImGui::BeginGroup();
    draw_keys(ui, "Anywhere",
              {{"1  to  5", "The views, from overview to tables"},
               {"Ctrl+O", "Open; or drop files on the window"},
               {"T", "Light or dark"},
               {"Ctrl+Q", "Quit"}});
    draw_keys(ui, "Moving in time",
              {{"Ctrl+wheel,  W  S", "Zoom at the pointer"},
               {"Right-drag,  A  D", "Pan; also Shift+drag"},
               {"Wheel", "Scroll the rows"},
               {"F", "Centre the selection; again to fit it"},
               {"Home", "Show the whole recording"},
               {"Backspace", "Undo a jump"}});
    ImGui::EndGroup();
    ImGui::SameLine();
    ImGui::BeginGroup();
    draw_keys(ui, "Selecting",
              {{"Click", "A slice, or what a gap waits for"},
               {"Drag", "A range, with its statistics"},
               {",  .", "The slice before, or after"},
               {"[  ]", "Follow an arrow back, or forward"},
               {"R", "Make the slice a range"},
               {"M", "Mark the selection, or unmark it"},
               {"Esc", "Clear the selection, then the search"}});
    draw_keys(ui, "Searching",
              {{"/", "Find slices by name"},
               {"Enter,  Shift+Enter", "The next hit, or the one before"},
               {"Ctrl+P", "Filter the rows"}});
    ImGui::EndGroup();
    return !button(ui, "Close");
  });
}

}  // namespace scalescope::viewer
