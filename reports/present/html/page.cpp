#include <algorithm>
#include <vector>

#include "reports/model/phrases.h"
#include "reports/present/html/charts.h"
#include "reports/present/html/page.h"
#include "reports/present/html/parts.h"
#include "reports/present/html/trace_charts.h"
#include "reports/present/wording/counters_text.h"
#include "reports/present/wording/headline.h"
#include "reports/present/wording/lateness_text.h"
#include "reports/present/wording/run_table.h"
#include "reports/present/wording/scaling_text.h"
#include "reports/present/wording/training_text.h"
#include "support/text/table.h"
#include "support/text/text.h"

namespace scalescope::reports {
namespace {

void add_verdict(Markup& page, const Report& report, const Run& run, std::string_view title) {
  std::vector<std::string> facts = facts_of(run);
  std::erase(facts, provenance(run.source));  // It has a badge.
  if (report.runs.size() > 1) facts.insert(facts.begin(), "Explaining " + run.label.name);
  page.add("<header><h1>{}</h1><span class='badge {}'>{}</span><p class='soft'>{}</p></header>\n", title,
           name_of(run.source), provenance(run.source), join(facts, " \u00b7 "));
  page.add("<section class='verdict'>");
  for (const std::string& line : verdict_lines(report, run)) page.add("<p>{}</p>\n", line);
  if (report.answer) page.add("<p><b>{}</b></p>\n", answer_text(*report.answer));
  if (report.interrupted)
    page.add("<p class='warn'>Interrupted: these are the runs that had finished.</p>\n");
  page.add("</section>\n");
}

void add_snippets(Markup& list, const Remedy& remedy) {
  for (const Snippet& snippet : remedy.snippets) {
    Markup lines;
    for (const std::string& line : split(snippet.code, '\n')) lines.add("{}<br>", line);
    list.add("<dt>{}</dt><dd><pre>{}</pre></dd>\n", framework_title(snippet.framework), lines);
  }
}

Markup finding_list(const Run& run) {
  Markup list;
  for (const Finding& finding : run.findings) {
    const std::string cost = costs_no_time(finding)               ? "costs no time, but may cost quality"
                             : run.counters && finding.share == 0 ? "has a cost that this log cannot tell"
                             : run.counters
                                 ? fmt::format("may cost about {} of GPU time", percent(finding.share))
                                 : "costs " + cost_phrase(run, finding);
    list.add("<article><h3>{} <span>{}</span></h3>\n<dl>",
             finding.title.empty() ? finding.cause : finding.title, cost);
    list.add("<dt>Cause</dt><dd>{}</dd>\n",
             costs_no_time(finding) ? finding.cause : finding_title(run, finding));
    if (!finding.where.empty()) list.add("<dt>Where</dt><dd>{}</dd>\n", where_sentence(finding));
    if (!finding.remedy.change.empty())
      list.add("<dt>Change</dt><dd><b>{}</b></dd>\n", finding.remedy.change);
    add_snippets(list, finding.remedy);
    if (!finding.remedy.withheld.empty())
      list.add("<dt>Not advised</dt><dd>{}</dd>\n", finding.remedy.withheld);
    if (finding.speedup_if_removed) {
      list.add(
          "<dt>Gain</dt><dd>Up to {:.2f}x the throughput, predicted by replaying the trace without "
          "it.</dd>\n",
          *finding.speedup_if_removed);
    }
    if (!finding.price.empty()) list.add("<dt>Price</dt><dd>{}</dd>\n", finding.price);
    Markup sentences;
    for (const Evidence& evidence : finding.evidence) sentences.add("{} ", evidence.text);
    if (!finding.evidence.empty()) list.add("<dt>Evidence</dt><dd>{}</dd>\n", sentences);
    list.add("</dl></article>\n");
  }
  return list;
}

Markup fix_list(const Report& report, const Run& run) {
  Markup list;
  for (const Run& other : report.runs) {
    if (!other.label.fix || !other.measured_gain || other.measured_gain->against != run.label.name) continue;
    const Fix& fix = *other.label.fix;
    list.add("<article><h3>{} <span>gave {} the throughput</span></h3>\n<dl>", fix.name, gain_text(other));
    if (!fix.description.empty()) list.add("<dt>Change</dt><dd>{}</dd>\n", fix.description);
    if (!fix.price.empty()) list.add("<dt>Price</dt><dd>{}</dd>\n", fix.price);
    list.add("</dl></article>\n");
  }
  return list;
}

void add_accounts(Markup& page, const Report& report, const Run& run) {
  if (const std::optional<Waterfall> waterfall = waterfall_of(run); waterfall && run.scaling) {
    page.add("<div class='pair'>\n");
    if (const std::vector<Curve> curves = speedup_curves(report, run); !curves.empty())
      add_section(page, "Speed-up", "The job and its fixes, all against the same baseline.",
                  speedup_chart(curves, run.source));
    add_section(page, fmt::format("Where the {}s went", device_noun(run.source)),
                fmt::format("In {}s, {}.", device_noun(run.source), basis_of(*waterfall, run)),
                waterfall_chart(run, *waterfall));
    page.add("</div>\n");
  }
  if (run.step_ns && !run.ledger.empty())
    add_section(page, "Where the time went", "The mean step, with every nanosecond in one bucket.",
                ledger_chart(report, run));
}

Markup run_table(const Report& report) {
  Markup table;
  table.add("<div class='wide'><table><tr>{}</tr>\n", table_row("th", table_headings()));
  for (const Run& run : report.runs) {
    const Run& lead = report.runs[report.lead];
    std::vector<std::string> cells = table_cells(run);
    if (run.source != lead.source) cells.front() += fmt::format(" ({})", provenance(run.source));
    table.add("<tr class='{}'>{}</tr>\n", &run == &lead ? "lead" : "", table_row("td", cells));
  }
  table.add("</table></div>\n");
  for (const Failure& failure : report.failures)
    table.add("<p class='warn'>Failed: {}: {}</p>\n", failure.label.name, failure.error);
  for (const std::string& line : reported_lines(report.reported)) table.add("<p class='soft'>{}</p>\n", line);
  return table;
}

Markup training_section(const Report& report, const Run& run) {
  Markup section;
  for (const std::string& line : training_lines(run)) section.add("<p>{}</p>\n", line);
  section.add("{}{}", quality_charts(report, run), figure_table(training_table(report)));
  return section;
}

void add_counters(Markup& page, const Counters& counters) {
  Markup table;
  table.add("<div class='wide'><table><tr>{}", table_row("th", gpu_headings()));
  for (const GpuFigures& gpu : counters.gpus) table.add("</tr>\n<tr>{}", table_row("td", gpu_cells(gpu)));
  table.add("</tr></table></div>\n");
  add_section(page, "GPUs", "Mean use and power, peak memory and temperature.", table);
  Markup commands;
  for (const NextCommand& next : counters.next)
    commands.add("<p>{}:</p><pre>{}</pre>\n", next.purpose, next.command);
  add_section(page, "Better evidence", "", commands);
}

Markup note_list(const Run& run) {
  Markup items;
  for (const std::string& note : all_notes(run)) items.add("<li>{}</li>\n", note);
  for (size_t defect = 0; defect < defect_count; ++defect) {
    if (run.defects[defect] == 0) continue;
    items.add("<li>{}: {}.</li>\n", counted(run.defects[defect], "time"), defect_infos[defect].meaning);
  }
  Markup list;
  if (!items.html().empty()) list.add("<ul>{}</ul>\n", items);
  return list;
}

void add_ribbon(Markup& page, std::string_view heading, const Run& run, const Ledger& ledger,
                const LatenessMap& map, size_t column) {
  constexpr size_t max_ribbons = 16;
  const RibbonStep step = ribbon_step(run, ledger, map, column, max_ribbons);
  std::string caption = fmt::format("Step {}{}, which takes {} on the average {}.", column,
                                    is_excerpt(ledger, run) ? " of those that the trace keeps" : "",
                                    format_duration(map.step_ns()[column]), device_noun(run.source));
  if (step.devices.size() < run.ledger.size())
    caption += fmt::format(" It shows {} of {}.", step.devices.size(),
                           counted(std::ssize(run.ledger), device_noun(run.source)));
  add_section(page, heading, caption, ribbon_chart({&step, 1}));
}

void add_steps_and_findings(Markup& page, const Run& run, const Ledger* ledger) {
  const LatenessMap map =
      can_draw_steps(run, ledger) ? LatenessMap(*ledger, find_stages(*ledger)) : LatenessMap();
  if (map.columns() > 0) {
    add_ribbon(page, "One typical step", run, *ledger, map, typical_column(map));
  } else if (!run.sketch.rows.empty()) {
    add_section(page, "One typical step",
                "What each device was doing, from left to right. Times are approximate.", sketch_chart(run));
  }
  if (!run.findings.empty()) add_section(page, "What to change", "", finding_list(run));
  if (map.columns() == 0) return;
  if (slowest_column(map) != typical_column(map))
    add_ribbon(page, "The slowest step", run, *ledger, map, slowest_column(map));
  if (map.columns() * map.order().size() > 1)
    add_section(page, "Who is late", lateness_headline(map) + ". " + lateness_method(map), rank_map(map));
}

Markup page_body(const Report& report, const Ledger* ledger, std::string_view title) {
  Markup page;
  if (report.runs.empty()) {
    page.add("<header><h1>{}</h1></header>\n", title);
    add_section(page, "No run finished", "", run_table(report));
    return page;
  }
  const Run& run = report.runs[report.lead];
  const auto add_if_any = [&](std::string_view heading, const Markup& content) {
    if (!content.html().empty()) add_section(page, heading, "", content);
  };
  add_verdict(page, report, run, title);
  add_steps_and_findings(page, run, ledger);
  add_if_any(run.schedule || run.learning ? "The whole training" : "Memory", training_section(report, run));
  add_accounts(page, report, run);
  if (run.counters) add_counters(page, *run.counters);
  add_if_any("Fixes that were run", fix_list(report, run));
  if (report.runs.size() + report.failures.size() + report.reported.size() > 1)
    add_section(page, "Runs", interval_note(report.runs), run_table(report));
  add_if_any("Notes on the trace", note_list(run));
  return page;
}

}  // namespace

std::string to_html_text(const Report& report, const Ledger* ledger) {
  const std::string title = report.title.empty() ? "scalescope report" : report.title;
  return whole_page(title, page_body(report, ledger, title), report.version, report.command);
}

}  // namespace scalescope::reports
