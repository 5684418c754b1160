#include "viewer/ui/widgets.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reports/model/phrases.h"
#include "reports/present/wording/headline.h"

namespace scalescope::viewer {
namespace {

constexpr float line_spacing = 1.25f;
constexpr double least_legend_share = 0.002;
constexpr float tooltip_points = 460;

float line_height(const Ui& ui, Font font) {
  return ui.px(font.points * line_spacing);
}

}  // namespace

Rect reserve(float width, float height) {
  const ImVec2 at = ImGui::GetCursorScreenPos();
  const ImVec2 room = ImGui::GetContentRegionAvail();
  const ImVec2 size(std::max(width > 0 ? width : room.x, 1.0f), std::max(height > 0 ? height : room.y, 1.0f));
  ImGui::Dummy(size);
  return {at.x, at.y, at.x + size.x, at.y + size.y};
}

bool clickable(const char* id, const Rect& rect, ImGuiButtonFlags buttons) {
  ImGui::SetCursorScreenPos(rect.min());
  return ImGui::InvisibleButton(id, {std::max(rect.width(), 1.0f), std::max(rect.height(), 1.0f)}, buttons);
}

void label(const Ui& ui, std::string_view text, Font font, ImU32 colour, TextAlign align) {
  const Painter painter(ui);
  const float width =
      std::clamp(painter.width_of(text, font), 1.0f, std::max(ImGui::GetContentRegionAvail().x, 1.0f));
  painter.text(reserve(align == TextAlign::left ? width : 0, line_height(ui, font)), text, font, colour,
               align);
}

void paragraph(const Ui& ui, std::string_view text, Font font, ImU32 colour, float width) {
  if (width == 0) width = ImGui::GetContentRegionAvail().x;
  width = std::max(width, ui.px(40));
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const char* end = ui.face(font)->CalcWordWrapPosition(ui.px(font.points), text.data(),
                                                          text.data() + text.size(), width - 1);
    lines.push_back(text.substr(0, std::max<size_t>(static_cast<size_t>(end - text.data()), 1)));
    text.remove_prefix(std::min(text.find_first_not_of(' ', lines.back().size()), text.size()));
  }
  if (lines.empty()) return;
  const Painter painter(ui);
  const float height = line_height(ui, font);
  Rect rest = reserve(lines.size() == 1 ? painter.width_of(lines[0], font) : width,
                      height * static_cast<float>(lines.size()));
  rest.right += height;  // A line may end in a space or a full stop that hangs over.
  for (const std::string_view line : lines) painter.text(rest.cut_top(height), line, font, colour);
}

void pill(const Ui& ui, std::string_view text, ImU32 colour) {
  const Painter painter(ui);
  const float width = painter.width_of(text, small_strong_font) + ui.px(20);
  const Rect rect = reserve(width, ImGui::GetFrameHeight()).inset(0, ui.px(2));
  painter.fill(rect, mix(ui.colours().card, colour, 0.13f), 12);
  painter.text(rect, text, small_strong_font, colour, TextAlign::centre);
}

void source_badge(const Ui& ui, Source source) {
  const Colours& colours = ui.colours();
  if (source == Source::sim) return pill(ui, "simulated, not measured", colours.caution);
  if (source == Source::import) return pill(ui, "imported recording", colours.accent);
  pill(ui, reports::provenance(source), colours.good);
}

void same_line_if_fits(const Ui& ui, float width, float gap_points) {
  const float right = ImGui::GetCursorScreenPos().x + ImGui::GetContentRegionAvail().x;
  if (ImGui::GetItemRectMax().x + ui.px(gap_points) + width <= right) ImGui::SameLine(0, ui.px(gap_points));
}

bool button(Ui& ui, const char* text) {
  const bool clicked = ImGui::Button(text);
  ui.landmark(text);
  return clicked;
}

bool primary_button(Ui& ui, const char* text) {
  const Colours& colours = ui.colours();
  ImGui::PushStyleColor(ImGuiCol_Button, colours.accent);
  ImGui::PushStyleColor(ImGuiCol_ButtonHovered, mix(colours.accent, colours.text, 0.2f));
  ImGui::PushStyleColor(ImGuiCol_ButtonActive, mix(colours.accent, colours.text, 0.35f));
  ImGui::PushStyleColor(ImGuiCol_Text, ink_on(colours.accent));
  const bool clicked = button(ui, text);
  ImGui::PopStyleColor(4);
  return clicked;
}

std::optional<size_t> choice(Ui& ui, const char* id, float width, std::span<const std::string> items,
                             size_t current) {
  const Painter painter(ui);
  const ImVec2 at = ImGui::GetCursorScreenPos();
  Rect frame{at.x, at.y, at.x + width, at.y + ImGui::GetFrameHeight()};
  ui.landmark(id, frame);
  std::optional<size_t> chosen;
  ImGui::PushID(id);
  ImGui::SetNextItemWidth(width);
  if (ImGui::BeginCombo("", nullptr, ImGuiComboFlags_NoArrowButton | ImGuiComboFlags_HeightLarge)) {
    const Painter list(ui);
    for (size_t index = 0; index < items.size(); ++index) {
      ImGui::PushID(static_cast<int>(index));
      const ImVec2 row = ImGui::GetCursorScreenPos();
      if (ImGui::Selectable("", index == current, 0, {0, line_height(ui, body_font)})) chosen = index;
      ui.landmark(fmt::format("{} {}", id, index));
      ImGui::SetCursorScreenPos(row);
      list.text(reserve(list.width_of(items[index], body_font), line_height(ui, body_font)), items[index],
                body_font, ui.colours().text);
      ImGui::PopID();
    }
    ImGui::EndCombo();
  }
  ImGui::PopID();
  painter.text(frame.cut_right(ui.px(26)), "▾", body_font, ui.colours().muted, TextAlign::centre);
  frame.cut_left(ui.px(10));
  painter.text(frame, items[current], body_font, ui.colours().text);
  return chosen;
}

void legend(const Ui& ui, std::span<const LegendEntry> entries) {
  const Painter painter(ui);
  const auto width_of = [&](const LegendEntry& entry) {
    return painter.width_of(entry.text, small_font) + ui.px(16);
  };
  float total = -ui.px(14);
  for (const LegendEntry& entry : entries) total += width_of(entry) + ui.px(14);
  // A single line is as tall as a button, to stand level with one.
  const float height = total <= ImGui::GetContentRegionAvail().x ? ImGui::GetFrameHeight() : ui.px(18);
  ImGui::BeginGroup();
  ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, 0);
  for (const LegendEntry& entry : entries) {
    const float width = width_of(entry);
    if (&entry != entries.data()) same_line_if_fits(ui, width, 14);
    Rect rect = reserve(width, height);
    painter.fill(rect.cut_left(ui.px(10)).inset(0, std::floor((height - ui.px(10)) / 2)), entry.colour, 2);
    painter.text(rect, entry.text, small_font, ui.colours().muted, TextAlign::right);
  }
  ImGui::PopStyleVar();
  ImGui::EndGroup();
}

void bucket_legend(const Ui& ui, std::initializer_list<const reports::Run*> runs) {
  std::vector<LegendEntry> entries;
  for (const Bucket bucket : reports::all_buckets) {
    const auto shows = [&](const reports::Run* run) {
      const PerBucket<double> ns = reports::mean_ns_per_step(*run);
      return ns[bucket] > least_legend_share * ns.sum();
    };
    if (runs.size() == 0 || std::ranges::any_of(runs, shows))
      entries.push_back({reports::label_of(bucket), ui.colour_of(bucket)});
  }
  legend(ui, entries);
}

void paint_stack(const Ui& ui, const Rect& bar, const PerBucket<double>& ns) {
  const Painter painter(ui);
  const double total_ns = ns.sum();
  if (total_ns <= 0) return;
  const auto x_of = [&](double part_ns) {
    return bar.left + std::round(bar.width() * static_cast<float>(part_ns / total_ns));
  };
  double before_ns = 0;
  for (const Bucket bucket : reports::all_buckets) {
    const Rect part = bar.between(x_of(before_ns), x_of(before_ns + ns[bucket]));
    before_ns += ns[bucket];
    if (part.width() <= 0) continue;
    painter.fill(part, ui.colour_of(bucket));
    if (part.height() < ui.px(small_font.points)) continue;
    const std::string share = reports::percent(ns[bucket] / total_ns);
    const ImU32 ink = ink_on(ui.colour_of(bucket));
    const Rect inside = part.inset(ui.px(3), 0);
    if (painter.text_if_fits(inside, fmt::format("{} {}", short_label(bucket), share), small_font, ink))
      continue;
    painter.text_if_fits(inside, share, small_font, ink);
  }
}

ImU32 step_colour(const Ui& ui, double step_ns, double typical_ns) {
  constexpr double slow_factor = 1.5;
  return step_ns > slow_factor * typical_ns ? mix(ui.colours().card, ui.colours().bad, 0.7f)
                                            : mix(ui.colours().card, ui.colours().muted, 0.3f);
}

std::vector<LabelledValue> facts_of_buckets(const PerBucket<double>& ns) {
  std::vector<LabelledValue> facts;
  for (const Bucket bucket : reports::all_buckets) {
    if (ns[bucket] <= 0) continue;
    facts.push_back(
        {std::string(reports::label_of(bucket)),
         fmt::format("{} ({})", duration_text(ns[bucket]), reports::percent(ns[bucket] / ns.sum()))});
  }
  return facts;
}

void fact_list(const Ui& ui, std::span<const LabelledValue> facts) {
  const Painter painter(ui);
  float names = 0;
  float values = 0;
  for (const LabelledValue& fact : facts) {
    names = std::max(names, painter.width_of(fact.name, small_font) + ui.px(12));
    values = std::max(values, painter.width_of(fact.value, small_font));
  }
  if (facts.empty()) return;
  const float height = line_height(ui, small_font);
  Rect rest =
      reserve(std::min(names + values, ui.px(tooltip_points)), height * static_cast<float>(facts.size()));
  for (const LabelledValue& fact : facts) {
    Rect line = rest.cut_top(height);
    painter.text(line.cut_left(names), fact.name, small_font, ui.colours().muted);
    painter.text(line, fact.value, small_font, ui.colours().text);
  }
}

void tooltip(const Ui& ui, std::string_view title, std::span<const LabelledValue> facts) {
  if (!ImGui::BeginTooltip()) return;
  paragraph(ui, title, small_strong_font, ui.colours().text, ui.px(tooltip_points));
  fact_list(ui, facts);
  ImGui::EndTooltip();
}

void card(const Ui& ui, const char* id, ImVec2 size, const std::function<void()>& content) {
  ImGui::PushStyleColor(ImGuiCol_ChildBg, ui.colours().card);
  const bool visible =
      ImGui::BeginChild(id, size, ImGuiChildFlags_Borders | (size.y == 0 ? ImGuiChildFlags_AutoResizeY : 0),
                        ImGuiWindowFlags_NoScrollbar | ImGuiWindowFlags_NoScrollWithMouse);
  ImGui::PopStyleColor();
  if (visible) content();
  ImGui::EndChild();
}

void card_title(const Ui& ui, std::string_view title, std::string_view detail) {
  const Painter painter(ui);
  Rect line = reserve(0, line_height(ui, strong_font));
  painter.text(line.cut_left(std::min(painter.width_of(title, strong_font) + ui.px(10), line.width())), title,
               strong_font, ui.colours().text);
  painter.text(line, detail, small_font, ui.colours().muted);
}

void dialog(const Ui& ui, const char* id, ImVec2 size, bool& open, const std::function<bool()>& content) {
  if (!open) return;
  if (!ImGui::IsPopupOpen(id)) ImGui::OpenPopup(id);
  const ImGuiViewport& window = *ImGui::GetMainViewport();
  ImGui::SetNextWindowPos(window.GetCenter(), ImGuiCond_Always, {0.5f, 0.5f});
  ImGui::SetNextWindowSize({std::min(ui.px(size.x), window.Size.x), std::min(ui.px(size.y), window.Size.y)});
  if (!ImGui::BeginPopupModal(
          id, nullptr, ImGuiWindowFlags_NoTitleBar | ImGuiWindowFlags_NoResize | ImGuiWindowFlags_NoMove))
    return;
  open = content() && !ImGui::IsKeyPressed(ImGuiKey_Escape);
  if (!open) ImGui::CloseCurrentPopup();
  ImGui::EndPopup();
}

}  // namespace scalescope::viewer
