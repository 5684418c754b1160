#include "viewer/app.h"

#include <imgui.h>

#include "reports/model/json/plan_fields.h"
#include "viewer/panels/key_list.h"
#include "viewer/panels/notices.h"
#include "viewer/panels/timeline/gestures.h"

namespace scalescope::viewer {
namespace {

void begin_root_window() {
  ImGui::SetNextWindowPos({0, 0});
  ImGui::SetNextWindowSize(ImGui::GetIO().DisplaySize);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {0, 0});
  ImGui::PushStyleVar(ImGuiStyleVar_WindowRounding, 0);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowBorderSize, 0);
  ImGui::Begin("scalescope", nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoMove | ImGuiWindowFlags_NoScrollWithMouse);
  ImGui::PopStyleVar(3);
}

}  // namespace

App::App(const ViewOptions& options) : ui_(options.theme), session_(!options.screenshot) {
  if (reports::is_plan_file(options.paths)) {
    plan_.emplace(reports::read_plan(options.paths.front()));
    return;
  }
  session_.show_replay(options.replaying);
  session_.show_view(options.view);
  session_.open(options.paths, options.run);
}

void App::handle_keys() {
  if (key_pressed(ImGuiKey_1)) session_.show_view(ViewKind::overview);
  if (key_pressed(ImGuiKey_2)) session_.show_view(ViewKind::timeline);
  if (key_pressed(ImGuiKey_3)) session_.show_view(ViewKind::compare);
  if (key_pressed(ImGuiKey_4)) session_.show_view(ViewKind::ranks);
  if (key_pressed(ImGuiKey_5)) session_.show_view(ViewKind::tables);
  if (key_pressed(ImGuiKey_T)) ui_.toggle_theme();
  if (ImGui::IsKeyChordPressed(ImGuiMod_Ctrl | ImGuiKey_O) && !dialogs_.keys) dialogs_.files = true;
  // By character, since '?' is on a different key in most layouts.
  const ImGuiIO& io = ImGui::GetIO();
  if (!io.WantTextInput && !dialogs_.files && io.InputQueueCharacters.contains('?')) dialogs_.keys = true;
}

void App::draw_timeline() {
  if (!session_.timeline()) return draw_missing_traces(ui_, session_);
  if (!timeline_) timeline_.emplace(session_.timeline());
  if (const std::optional<StepPlace> place = session_.take_step()) timeline_->explorer().show_step(*place);
  if (const std::optional<reports::TraceSpan> place = session_.take_evidence())
    timeline_->explorer().show_evidence(*place);
  timeline_->explorer().go_to(session_.take_slice());
  timeline_->draw(ui_, session_);
}

void App::draw_ranks() {
  if (!session_.timeline()) return draw_missing_traces(ui_, session_);
  if (!ranks_) ranks_.emplace(session_.timeline());
  ranks_->draw(ui_, session_);
}

void App::draw_tables() {
  if (!session_.tables()) return draw_missing_traces(ui_, session_);
  if (!tables_) tables_.emplace(session_.timeline());
  tables_->draw(ui_, session_, *session_.tables());
}

void App::draw_view() {
  if (session_.opening()) return draw_progress(ui_, session_);
  if (plan_ && session_.documents().empty()) return plan_->draw(ui_);
  if (session_.documents().empty()) {
    dialogs_.files |=
        draw_invitation(ui_, "Drop a result folder, a report or traces here",
                        "You will see why your devices are not as fast as their number, and what to change.");
  } else if (session_.explaining() && session_.view() == ViewKind::overview) {
    if (session_.timeline()) draw_explaining(ui_, session_);
    if (session_.explaining()) draw_ranks();
  } else if (session_.explaining() && session_.view() == ViewKind::compare) {
    draw_missing_traces(ui_, session_);
  } else if (session_.view() == ViewKind::overview) {
    overview_.draw(ui_, session_);
  } else if (session_.view() == ViewKind::timeline) {
    draw_timeline();
  } else if (session_.view() == ViewKind::ranks) {
    draw_ranks();
  } else if (session_.view() == ViewKind::tables) {
    draw_tables();
  } else if (session_.b().document) {
    compare_.draw(ui_, session_);
  } else {
    dialogs_.files |=
        draw_invitation(ui_, "Drop a second run here", "Only one is open, and a comparison takes two.");
  }
}

void App::build_frame() {
  ui_.begin_frame();
  begin_root_window();
  handle_keys();
  draw_top_bar(ui_, session_, dialogs_);
  session_.update();
  if (timeline_ && &timeline_->explorer().timeline() != session_.timeline().get()) timeline_.reset();
  if (ranks_ && &ranks_->timeline() != session_.timeline().get()) ranks_.reset();
  if (tables_ && &tables_->timeline() != session_.timeline().get()) tables_.reset();
  draw_message(ui_, session_);

  // Each view keeps its own scroll position.
  ImGui::PushID(static_cast<int>(session_.view()));
  ImGui::BeginChild("view", {0, 0}, ImGuiChildFlags_AlwaysUseWindowPadding);
  draw_view();
  ImGui::EndChild();
  ImGui::PopID();

  if (std::filesystem::path path = chooser_.draw(ui_, dialogs_.files); !path.empty())
    session_.open({std::move(path)});
  draw_key_list(ui_, dialogs_.keys);
  ImGui::End();
  ImGui::Render();
}

}  // namespace scalescope::viewer
