#include "reports/present/html/comparison_page.h"

#include <array>
#include <utility>

#include "reports/model/phrases.h"
#include "reports/present/html/charts.h"
#include "reports/present/html/parts.h"
#include "reports/present/html/trace_charts.h"
#include "reports/present/wording/headline.h"
#include "support/text/text.h"

namespace scalescope::reports {
namespace {

RibbonStep typical_side(std::string prefix, const Run& run, const Ledger& ledger) {
  constexpr size_t max_ribbons_a_side = 8;
  const LatenessMap map(ledger, find_stages(ledger));
  RibbonStep step = ribbon_step(run, ledger, map, typical_column(map), max_ribbons_a_side);
  step.prefix = std::move(prefix);
  return step;
}

void add_table_section(Markup& page, std::string_view heading, std::vector<TableRow> rows) {
  for (TableRow& row : rows) row.front() = fitted(row.front(), 160);
  if (!rows.empty()) add_section(page, heading, "", figure_table(std::move(rows)));
}

void add_side(Markup& page, std::string_view side, const Report& report, const Run& run) {
  Markup lines;
  for (const std::string& line : verdict_lines(report, run)) lines.add("<p>{}</p>\n", line);
  add_section(page, fmt::format("{}: {}", side, run.label.name), join(facts_of(run), " \u00b7 "), lines);
}

}  // namespace

std::string to_html_text(const ComparedReports& compared, const Ledger* a, const Ledger* b,
                         std::string_view version, std::string_view command) {
  const RunPair& pair = compared.comparison.deciding_pair();
  const Run& before = compared.a.runs[pair.a];
  const Run& after = compared.b.runs[pair.b];
  const bool passed = compared.reasons_to_fail.empty();
  Markup page;
  page.add("<header><h1>Before and after</h1><span class='badge {}'>{}</span></header>\n",
           passed ? "" : "failed", passed ? "B passes" : "B fails");
  page.add("<section class='verdict'><p>{}</p>\n", comparison_sentence(pair.comparison));
  for (const std::string& line : outcome_lines(compared)) page.add("<p>{}</p>\n", line);
  page.add("</section>\n<div class='pair'>\n");
  add_side(page, "A", compared.a, before);
  add_side(page, "B", compared.b, after);
  page.add("</div>\n");
  if (can_draw_steps(before, a) && can_draw_steps(after, b)) {
    const std::array steps{typical_side("A: ", before, *a), typical_side("B: ", after, *b)};
    add_section(page, "A typical step of each", "Both are on one scale.", ribbon_chart(steps));
  }
  if (pair.comparison.ratio) {
    Markup moved = before_and_after_chart(pair.comparison.a_ns, pair.comparison.b_ns);
    moved.add("{}", figure_table(moved_bucket_rows(compared)));
    add_section(page, "Where the time moved", "", moved);
  }
  add_table_section(page, "Findings", cause_change_rows(compared));
  add_table_section(page, "Kernels", kernel_change_rows(compared, compared.kernels.size()));
  add_table_section(page, "All runs", pair_rows(compared));
  return whole_page("scalescope compare", page, version, command);
}

}  // namespace scalescope::reports
