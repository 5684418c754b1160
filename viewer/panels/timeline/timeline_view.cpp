#include "viewer/panels/timeline/timeline_view.h"

#include <fmt/format.h>
#include <imgui_stdlib.h>

#include <algorithm>

#include "reports/model/phrases.h"
#include "reports/present/wording/headline.h"
#include "support/text/text.h"
#include "viewer/panels/timeline/panels.h"
#include "viewer/ui/widgets.h"

namespace scalescope::viewer {
namespace {

constexpr float least_legend_points = 500;

/// The finding's title, and the sentence of the evidence in view or else its advice.
void draw_caption(Ui& ui, Session& session, const Explorer& explorer) {
  const reports::Run& run = session.current().run();
  const size_t index = session.finding();
  const Painter painter(ui);
  Rect rest = reserve(0, ui.px(46));
  Rect title = rest.cut_top(ui.px(26));
  draw_replay_switches(ui, session, title);
  if (index >= run.findings.size()) {
    painter.text(title,
                 !session.current().document->is_explained() ? "Looking for the causes…"
                 : run.verdict == reports::Verdict::healthy  ? "Nothing to change"
                                                             : "The recording does not tell",
                 title_font, ui.colours().text);
    return painter.text(rest, "Point at a gap to see what the device waits for.", small_font,
                        ui.colours().muted);
  }
  const reports::Finding& finding = run.findings[index];
  std::string sentence = "What to change: " + finding.remedy.change;
  for (const reports::Evidence& evidence : finding.evidence) {
    if (evidence.place && explorer.evidence() == TimeRange{evidence.place->start_ns, evidence.place->end_ns})
      sentence = evidence.text;
  }
  if (!finding.where.empty()) sentence = reports::where_sentence(finding) + "  " + sentence;
  if (session.replaying().predicted) {
    sentence = fmt::format("Replayed, not measured: the run without this cause, at {:.2f}x the throughput.",
                           finding.speedup_if_removed.value_or(0));
  }
  Rect line = title;
  const std::string plain = printable(finding.title);
  painter.text(line.cut_left(std::min(painter.width_of(plain, title_font) + ui.px(12), line.width())), plain,
               title_font, ui.colours().text);
  painter.text(
      line,
      fmt::format("costs {} of {} time", reports::percent(finding.share), reports::device_noun(run.source)),
      small_strong_font, ui.colours().bad);
  painter.text(rest, printable(sentence, 600), small_font, ui.colours().muted);
}

/// Lost records look like idle time, so the timeline must say so itself.
void draw_lost_data_warning(const Ui& ui, const reports::Run& run) {
  for (size_t defect = 0; defect < defect_count; ++defect) {
    if (run.defects[defect] == 0 || !defect_infos[defect].hides_work) continue;
    pill(ui, fmt::format("Gaps may be lost data: {}", defect_infos[defect].meaning), ui.colours().caution);
  }
}

}  // namespace

void TimelineView::draw_search_box(Ui& ui) {
  if (key_pressed(ImGuiKey_Slash) && !ImGui::GetIO().KeyShift) ImGui::SetKeyboardFocusHere();
  ImGui::SetNextItemWidth(ui.px(190));
  const std::string before = search_;
  const bool entered =
      ImGui::InputTextWithHint("##search", "Find slices  /", &search_, ImGuiInputTextFlags_EnterReturnsTrue);
  ui.landmark("search");
  if (key_pressed(ImGuiKey_Escape)) {
    if (explorer_.selected() == no_id && !explorer_.range()) search_.clear();
    explorer_.clear();
  }
  if (search_ != before) explorer_.search_for(search_);
  if (entered) explorer_.next_hit(false);
}

void TimelineView::draw_tools(Ui& ui) {
  draw_search_box(ui);
  ImGui::SameLine();
  if (ImGui::IsKeyChordPressed(ImGuiMod_Ctrl | ImGuiKey_P)) ImGui::SetKeyboardFocusHere();
  ImGui::SetNextItemWidth(ui.px(110));
  if (ImGui::InputTextWithHint("##filter", "Filter rows", &filter_)) explorer_.rows().filter(filter_);
  ImGui::SameLine();
  if (button(ui, "Expand")) explorer_.rows().open_all(true);
  ImGui::SameLine();
  if (button(ui, "Collapse")) explorer_.rows().open_all(false);
  ImGui::SameLine();
  if (button(ui, "Whole run")) explorer_.viewport().focus(explorer_.viewport().extent(), 1);
  if (explorer_.timeline().transfers().empty()) return;
  ImGui::SameLine();
  if (button(ui, transfers_ ? "Hide sends" : "Show sends")) transfers_ = !transfers_;
}

void TimelineView::draw_canvas(Ui& ui, const CriticalPath* path) {
  const ImVec2 at = ImGui::GetWindowPos();
  Rect rect =
      Rect{at.x, at.y, at.x + ImGui::GetWindowWidth(), at.y + ImGui::GetWindowHeight()}.inset(1, ui.px(4));
  if (explorer_.timeline().steps().size() > 1) draw_step_strip(ui, explorer_, rect.cut_top(ui.px(44)));
  if (const SliceId target = explorer_.take_scroll_target(); target != no_id) {
    scroll_ = Canvas(ui, explorer_, rect, scroll_).scroll_to(target);
  }
  if (const std::optional<size_t> group = explorer_.take_scroll_group())
    scroll_ = Canvas(ui, explorer_, rect, scroll_).scroll_to_group(*group);
  const SliceId hovered = gestures_.handle(ui, explorer_, Canvas(ui, explorer_, rect, scroll_), scroll_);

  const Canvas canvas(ui, explorer_, rect, scroll_);
  paint_rows(ui, explorer_, canvas, hovered);
  if (transfers_) paint_transfers(ui, explorer_, canvas);
  if (path) paint_critical_path(ui, explorer_, canvas, *path);
  paint_overlays(ui, explorer_, canvas, gestures_.dragged());
  if (ImGui::IsWindowHovered() && canvas.time_area().contains(ImGui::GetMousePos())) {
    Painter(ui).vertical(ImGui::GetMousePos().x, canvas.time_area(), faded(ui.colours().text, 0.35f));
  }
  draw_gutter(ui, explorer_.rows(), canvas);
}

void TimelineView::draw(Ui& ui, Session& session) {
  const reports::Run& run = session.current().run();
  draw_caption(ui, session, explorer_);
  draw_lost_data_warning(ui, run);
  draw_tools(ui);
  same_line_if_fits(ui, ui.px(least_legend_points), 20);
  if (session.current().document->is_explained()) {
    bucket_legend(ui, {&run});
  } else {
    bucket_legend(ui, {});
  }

  const float room = ImGui::GetContentRegionAvail().y;
  const float details = std::min(ui.px(details_points(explorer_)), std::floor(room / 2));
  const float height = room - (details > 0 ? details + ImGui::GetStyle().ItemSpacing.y : 0);
  card(ui, "canvas", {0, std::max(height, ui.px(100))}, [&] { draw_canvas(ui, session.critical_path()); });
  if (details > 0 && details_points(explorer_) > 0)
    card(ui, "details", {0, details}, [&] { draw_details(ui, explorer_); });
}

}  // namespace scalescope::viewer
