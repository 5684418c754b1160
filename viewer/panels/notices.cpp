#include "viewer/panels/notices.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>

#include "support/text/text.h"
#include "viewer/ui/widgets.h"

namespace scalescope::viewer {
namespace {

constexpr size_t max_message_characters = 800;

void centred_card(const Ui& ui, const std::function<void()>& content) {
  const ImVec2 room = ImGui::GetContentRegionAvail();
  const float width = std::min(ui.px(560), room.x);
  ImGui::SetCursorPos({ImGui::GetCursorPosX() + std::floor((room.x - width) / 2),
                       ImGui::GetCursorPosY() + std::floor(std::max(room.y - ui.px(180), 0.0f) * 0.4f)});
  card(ui, "notice", {width, 0}, content);
}

/// Errors are worded to follow the program's name.
std::string as_sentence(std::string_view error) {
  std::string text = printable(error, max_message_characters);
  if (!text.empty() && text[0] >= 'a' && text[0] <= 'z') text[0] = static_cast<char>(text[0] - 'a' + 'A');
  return text + ".";
}

}  // namespace

bool draw_invitation(Ui& ui, std::string_view title, std::string_view text) {
  bool wanted = false;
  centred_card(ui, [&] {
    paragraph(ui, title, title_font, ui.colours().text);
    paragraph(ui, text, body_font, ui.colours().muted);
    wanted = primary_button(ui, "Choose…");
  });
  return wanted;
}

void draw_progress(Ui& ui, Session& session) {
  const Progress::Status stage = *session.loading();
  centred_card(ui, [&] {
    paragraph(ui, stage.text, strong_font, ui.colours().text);
    const Painter painter(ui);
    const Rect bar = reserve(0, ui.px(8));
    const auto up_to = [&](float share) { return bar.between(bar.left, bar.left + share * bar.width()); };
    // The rest of the stage in hand pulses: only reading says how far it has come.
    const auto pulse = static_cast<float>(0.4 + 0.2 * std::sin(4 * ImGui::GetTime()));
    painter.fill(bar, ui.colours().control, 4);
    painter.fill(up_to(stage.until), faded(ui.colours().accent, pulse), 4);
    painter.fill(up_to(stage.done), ui.colours().accent, 4);
    if (button(ui, "Cancel")) session.cancel();
  });
}

void draw_explaining(Ui& ui, Session& session) {
  if (button(ui, "Cancel")) session.cancel();
  ImGui::SameLine(0, ui.px(14));
  paragraph(ui, "Looking for the causes… Meanwhile, this is who is late.", title_font, ui.colours().muted);
}

void draw_missing_traces(Ui& ui, Session& session) {
  if (session.loading()) return draw_progress(ui, session);
  if (session.trace_error().empty()) return;
  centred_card(ui, [&] {
    paragraph(ui, "There is no trace to draw", title_font, ui.colours().text);
    paragraph(ui, as_sentence(session.trace_error()), body_font, ui.colours().muted);
    ui.landmark("trace error");
    if (button(ui, "Try again")) session.retry_traces();
  });
}

void draw_message(Ui& ui, Session& session) {
  if (session.message().empty()) return;
  ImGui::PushStyleColor(ImGuiCol_ChildBg, mix(ui.colours().card, ui.colours().bad, 0.14f));
  ImGui::PushStyleVar(ImGuiStyleVar_ChildRounding, 0);
  ImGui::BeginChild("message", {0, 0}, ImGuiChildFlags_AutoResizeY | ImGuiChildFlags_AlwaysUseWindowPadding);
  ImGui::PopStyleVar();
  ImGui::PopStyleColor();
  if (button(ui, "Dismiss")) session.dismiss_message();
  ImGui::SameLine(0, ui.px(14));
  ImGui::SetCursorPosY(ImGui::GetCursorPosY() + ui.px(4));
  paragraph(ui, as_sentence(session.message()), body_font, ui.colours().text);
  ui.landmark("message");
  ImGui::EndChild();
}

}  // namespace scalescope::viewer
