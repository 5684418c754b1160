#include "reports/present/html/plan_page.h"

#include <cmath>

#include "reports/present/charts/curves.h"
#include "reports/present/charts/time_and_cost.h"
#include "reports/present/html/markup.h"
#include "reports/present/html/parts.h"
#include "reports/present/wording/plan_text.h"
#include "support/text/text.h"

namespace scalescope::reports {
namespace {

class CostChart {
 public:
  explicit CostChart(const TrainingPlan& plan) : plan_(plan), chart_(time_and_cost(plan)) {}

  Markup draw() && {
    svg_.add("<div class='wide'><svg viewBox='0 0 1000 380' role='img' aria-label='Time against cost'>\n");
    draw_axes();
    Markup line;
    for (const TimeAndCost::Point& point : chart_.best)
      line.add("{:.1f},{:.1f} ", x(point.hours), y(point.cost));
    svg_.add("<polyline class='series5' points='{}'/>\n", line);
    for (const TimeAndCost::Point& point : chart_.others) draw_point(point, "ideal", 3);
    for (const TimeAndCost::Point& point : chart_.best) draw_point(point, "series5", 5);
    draw_labels();
    svg_.add("</svg></div>\n");
    return std::move(svg_);
  }

 private:
  static constexpr double left = 70;
  static constexpr double right = 980;
  static constexpr double top = 24;
  static constexpr double bottom = 335;

  double x(double hours) const { return std::lerp(left, right, hours / chart_.most_hours); }
  double y(double cost) const { return std::lerp(bottom, top, cost / chart_.most_cost); }

  void draw_axes() {
    const double cost_tick = tick_for(chart_.most_cost);
    for (int index = 0; index * cost_tick <= chart_.most_cost; ++index) {
      svg_.add(
          "<line x1='{0}' x2='{1}' y1='{2:.1f}' y2='{2:.1f}'/><text class='soft' x='{3}' y='{4:.1f}' "
          "text-anchor='end'>{5}</text>\n",
          left, right, y(index * cost_tick), left - 8, y(index * cost_tick) + 4,
          tick_text(index * cost_tick));
    }
    const double hours_tick = tick_for(chart_.most_hours);
    for (int index = 0; index * hours_tick <= chart_.most_hours; ++index) {
      svg_.add("<text class='soft' x='{:.1f}' y='{}' text-anchor='middle'>{}</text>\n", x(index * hours_tick),
               bottom + 18, tick_text(index * hours_tick));
    }
    svg_.add("<text class='soft' x='{}' y='{}' text-anchor='middle'>{}</text>\n", (left + right) / 2,
             bottom + 38, chart_.hours_title);
    svg_.add("<text class='soft' x='8' y='12'>{}</text>\n", chart_.cost_title);
  }

  void draw_point(const TimeAndCost::Point& point, std::string_view style, int radius) {
    svg_.add("<circle class='{}' cx='{:.1f}' cy='{:.1f}' r='{}'><title>{}</title></circle>\n", style,
             x(point.hours), y(point.cost), radius, option_phrase(plan_.options[point.option]));
  }

  /// The labels go under the line, where no option lies. One that would cover its neighbour goes lower.
  void draw_labels() {
    double last_x = 2 * right;
    double last_y = 0;
    for (const TimeAndCost::Point& point : chart_.best) {
      double label_y = y(point.cost) + 20;
      if (std::abs(last_x - x(point.hours)) < 70 && std::abs(last_y - label_y) < 15) label_y = last_y + 15;
      svg_.add("<text x='{:.1f}' y='{:.1f}'>{}</text>\n", x(point.hours) + 4, label_y, point.label);
      last_x = x(point.hours);
      last_y = label_y;
    }
  }

  const TrainingPlan& plan_;
  TimeAndCost chart_;
  Markup svg_;
};

void add_plan_table(Markup& page, std::string_view heading, std::string_view caption,
                    const std::vector<TableRow>& rows) {
  page.add("<section><h2>{}</h2><p class='soft'>{}</p>\n<div class='wide'><table class='figures'>", heading,
           caption);
  for (const TableRow& row : rows) {
    page.add("<tr>");
    for (const std::string& cell : row) page.add("<{0}>{1}</{0}>", &row == &rows.front() ? "th" : "td", cell);
    page.add("</tr>\n");
  }
  page.add("</table></div></section>\n");
}

void add_plan_settings(Markup& page, const PlanOption& option) {
  page.add("<section><h2>Settings</h2><p class='soft'>For {}.</p>\n<dl>", option_phrase(option));
  for (const Snippet& settings : option.settings) {
    Markup lines;
    for (const std::string& line : split(settings.code, '\n')) lines.add("{}<br>", line);
    page.add("<dt>{}</dt><dd><pre>{}</pre></dd>\n", settings_title(settings), lines);
  }
  page.add("</dl></section>\n");
}

}  // namespace

std::string to_html_text(const TrainingPlan& plan) {
  const std::string title = "A plan for " + plan.model;
  Markup page;
  page.add("<header><h1>{}</h1><span class='badge sim'>simulated</span><p class='soft'>{}</p></header>\n",
           title, plan_context(plan));
  page.add("<section class='verdict'>");
  for (const std::string& line : plan_verdict(plan)) page.add("<p>{}</p>\n", line);
  page.add("</section>\n");
  const bool fits = fastest_of(plan).has_value();
  if (fits) {
    page.add(
        "<section><h2>Time against cost</h2><p class='soft'>The line joins the best option of each count of "
        "GPUs. The other dots fit too.</p>\n{}</section>\n",
        CostChart(plan).draw());
  }
  if (!plan.options.empty()) {
    const std::vector<size_t> shown = options_worth_showing(plan);
    add_plan_table(page, "Options", "The batch is the micro-batch times the accumulation.",
                   option_table(plan, shown));
    add_plan_table(
        page, "Memory",
        fmt::format("GB on each GPU, of {}.", format_bytes(static_cast<double>(plan.device_memory_bytes))),
        memory_table(plan, shown));
    if (fits) {
      add_plan_table(page, "Where the time goes",
                     "Communication and the host count where no kernel hides them.", time_table(plan, shown));
      for (const size_t index : options_worth_explaining(plan)) add_plan_settings(page, plan.options[index]);
    }
  }
  Markup notes;
  for (const std::string& note : plan.notes) notes.add("<li>{}</li>\n", note);
  if (!plan.notes.empty()) page.add("<section><h2>Notes</h2><ul>{}</ul></section>\n", notes);
  return whole_page(title, page, plan.version, plan.command);
}

}  // namespace scalescope::reports
