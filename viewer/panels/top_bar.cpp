#include "viewer/panels/top_bar.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "support/text/text.h"
#include "viewer/ui/widgets.h"

namespace scalescope::viewer {
namespace {

/// Three devices taking turns.
void paint_logo(const Ui& ui, Rect rect) {
  const Painter painter(ui);
  for (int line = 0; line < 3; ++line) {
    Rect bar = rect.cut_top(ui.px(5));
    rect.cut_top(ui.px(2));
    painter.fill(bar.cut_left(ui.px(line == 0 ? 20 : 9)), ui.colour_of(Bucket::compute), 1.5f);
    bar.cut_left(ui.px(2));
    if (line > 0) painter.fill(bar.cut_left(ui.px(9)), ui.colour_of(Bucket::peer_wait), 1.5f);
  }
}

void draw_tab(Ui& ui, Session& session, Rect& bar, const char* name, ViewKind view) {
  const Painter painter(ui);
  Rect tab = bar.cut_left(painter.width_of(name, strong_font) + ui.px(26));
  if (clickable(name, tab)) session.show_view(view);
  ui.landmark(name);
  const bool shown = session.view() == view;
  const Colours& colours = ui.colours();
  painter.text(tab, name, strong_font,
               shown                    ? colours.accent
               : ImGui::IsItemHovered() ? colours.text
                                        : colours.muted,
               TextAlign::centre);
  if (shown) painter.fill(tab.cut_bottom(ui.px(3)).inset(ui.px(8), 0), colours.accent, 1.5f);
}

void move_to(const Rect& slot) {
  ImGui::SetCursorScreenPos({slot.left, std::floor(slot.centre().y - ImGui::GetFrameHeight() / 2)});
}

bool button_at_right(Ui& ui, Rect& bar, const char* text) {
  move_to(bar.cut_right(ImGui::CalcTextSize(text).x + 2 * ImGui::GetStyle().FramePadding.x + ui.px(6)));
  return button(ui, text);
}

void draw_run(Ui& ui, Session& session, const Rect& room) {
  const float badge = ui.px(200);
  move_to(room);
  if (session.documents().size() > 1 || session.current().report().runs.size() > 1) {
    const float width = std::clamp(room.width() - badge, ui.px(80), ui.px(360));
    if (const auto run = run_choice(ui, "run", width, session, session.current())) session.show_run(*run);
    ImGui::SameLine();
  }
  source_badge(ui, session.current().run().source);
}

}  // namespace

std::optional<RunRef> run_choice(Ui& ui, const char* id, float width, const Session& session,
                                 const RunRef& current) {
  std::vector<RunRef> runs;
  std::vector<std::string> names;
  for (const Document& document : session.documents()) {
    const reports::Report& report = document->report();
    const auto number = &document - session.documents().data() + 1;
    for (size_t index = 0; index < report.runs.size(); ++index) {
      runs.push_back({document, index});
      names.push_back(printable(report.runs[index].label.name, 80));
      if (session.documents().size() == 1) continue;
      const std::string title = printable(report.title, 40);
      names.back() = fmt::format("{}  {}{}", number, title == names.back() ? "" : title + ": ", names.back());
    }
  }
  const auto shown = static_cast<size_t>(std::ranges::find(runs, current) - runs.begin());
  const std::optional<size_t> chosen = choice(ui, id, width, names, shown);
  return chosen ? std::optional(runs[*chosen]) : std::nullopt;
}

void draw_top_bar(Ui& ui, Session& session, Dialogs& dialogs) {
  const Painter painter(ui);
  const Rect whole = reserve(0, ui.px(46));
  painter.fill(whole, ui.colours().card);
  painter.horizontal(whole.bottom - 1, whole, ui.colours().line);
  Rect bar = whole.inset(ui.px(16), 0);
  paint_logo(ui, bar.cut_left(ui.px(28)).inset(0, ui.px(13)));
  painter.text(bar.cut_left(ui.px(104)), "scalescope", strong_font, ui.colours().text);

  bar.right += ui.px(6);
  if (button_at_right(ui, bar, "?")) dialogs.keys = true;
  const bool light = ui.theme() == reports::Theme::light;
  if (button_at_right(ui, bar, light ? "Dark" : "Light")) ui.toggle_theme();
  if (button_at_right(ui, bar, "Open…")) dialogs.files = true;

  if (!session.documents().empty()) {
    draw_tab(ui, session, bar, "Overview", ViewKind::overview);
    draw_tab(ui, session, bar, "Timeline", ViewKind::timeline);
    draw_tab(ui, session, bar, "Compare", ViewKind::compare);
    draw_tab(ui, session, bar, "Ranks", ViewKind::ranks);
    draw_tab(ui, session, bar, "Tables", ViewKind::tables);
    if (session.view() != ViewKind::compare) draw_run(ui, session, bar.inset(ui.px(16), 0));
  }
  ImGui::SetCursorScreenPos({whole.left, whole.bottom});
}

}  // namespace scalescope::viewer
