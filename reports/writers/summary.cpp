#include "reports/writers/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <vector>

#include "reports/advice/advice.h"
#include "reports/headline.h"
#include "reports/phrases.h"
#include "reports/writers/sections.h"
#include "support/text.h"

namespace scalescope::reports {
namespace {

constexpr size_t max_findings_shown = 3;
constexpr size_t max_evidence_shown = 6;
constexpr size_t max_notes_shown = 5;

std::string heading_of(const Report& report, const Run& run) {
  return fitted(report.title.empty() ? run.label.name : report.title, 60) + "   " +
         join(facts_of(run), "   ");
}

void write_heading(Screen& screen, const Report& report, const Run& run) {
  screen.paragraph(heading_of(report, run));
  if (report.runs.size() > 1) screen.line(fmt::format("Explaining {}", run.label.name));
  if (report.interrupted) screen.line("Interrupted: these are the runs that had finished.");
}

void write_scaling_account(Screen& screen, const Run& run) {
  const PerBucket<double>& lost = run.scaling->lost_devices;
  std::vector<Bucket> buckets(all_buckets.begin(), all_buckets.end());
  std::erase_if(buckets, [&](Bucket bucket) { return std::abs(lost[bucket]) < 0.005; });
  std::ranges::stable_sort(buckets, std::greater(), [&](Bucket bucket) { return lost[bucket]; });
  std::string text = run.source == Source::cpu ? "Devices lost" : "GPUs lost";
  for (const Bucket bucket : buckets) text += fmt::format("   {} {:.2f}", name_of(bucket), lost[bucket]);
  screen.paragraph(buckets.empty() ? text + "   none" : text, 0, 2);
  screen.paragraph(baseline_phrase(*run.scaling), 2);
}

void write_findings(Screen& screen, const Run& run, size_t in_detail) {
  for (size_t index = 0; index < std::min(run.findings.size(), max_findings_shown); ++index) {
    const Finding& finding = run.findings[index];
    screen.paragraph(
        fmt::format(
            "{}  {} on {}: {} a step{}, {} of device time{}", index == 0 ? "CAUSE" : "ALSO ",
            name_of(finding.cause), culprit_names(run, finding),
            format_duration(static_cast<double>(finding.lost_ns_per_step)), run.devices > 1 ? " in all" : "",
            percent(finding.share),
            finding.speedup_if_removed ? fmt::format("; ceiling {:.2f}x", *finding.speedup_if_removed) : ""),
        0, 2);
    if (index >= in_detail) continue;
    std::string sentences;
    for (const Evidence& each : finding.evidence | std::views::take(max_evidence_shown))
      sentences += each.text + ' ';
    screen.paragraph(trim(sentences), 2);
    screen.paragraph("Change: " + change_text(finding), 2, 2);
    if (index == 0 && finding.remedy) {
      for (const Snippet& snippet : finding.remedy->snippets) screen.code(snippet.code, 6);
    }
    if (index == 0) screen.paragraph("Price: " + finding.price, 2, 2);
  }
  if (run.findings.size() > max_findings_shown) {
    screen.line(fmt::format("... and {} more in the JSON report", run.findings.size() - max_findings_shown));
  }
}

void write_ceiling(Screen& screen, const Run& run) {
  if (std::ranges::none_of(run.findings,
                           [](const Finding& each) { return each.speedup_if_removed.has_value(); }))
    return;
  const bool several = run.findings.size() > 1 && run.speedup_if_all_removed;
  screen.line(fmt::format("A ceiling is the throughput without that cause, replayed and not measured{}.",
                          several ? fmt::format("; all together {:.2f}x", *run.speedup_if_all_removed) : ""));
}

void write_caveats(Screen& screen, const Run& run) {
  std::vector<std::string> notes = run.notes;
  notes.insert(notes.end(), run.label.notes.begin(), run.label.notes.end());
  for (size_t index = 0; index < std::min(notes.size(), max_notes_shown); ++index) {
    screen.paragraph("Note: " + notes[index], 0, 2);
  }
  if (notes.size() > max_notes_shown) {
    screen.line(fmt::format("... and {} more in the JSON report", notes.size() - max_notes_shown));
  }
  std::vector<std::string> parts;
  parts.reserve(run.label.quality.size());
  for (const auto& [name, value] : run.label.quality) parts.push_back(fmt::format("{} {:.4g}", name, value));
  if (!parts.empty()) screen.paragraph("Training: " + join(parts, ", ") + ".", 0, 2);

  parts.clear();
  for (size_t defect = 0; defect < defect_count; ++defect) {
    if (run.defects[defect] == 0) continue;
    parts.push_back(fmt::format("{} {}", format_count(run.defects[defect]), defect_infos[defect].name));
  }
  if (parts.empty()) parts.emplace_back("no defects");
  if (run.step_ns)
    parts.push_back(percent(mean_ns_per_step(run)[Bucket::unknown] / run.step_ns->mean) + " unknown");
  screen.paragraph("Trace: " + join(parts, ", ") + ".", 0, 2);
}

}  // namespace

std::string to_summary_text(const Report& report, TerminalColours colours) {
  Screen screen(colours);
  if (report.runs.empty()) {
    screen.line(fmt::format("{}   no run finished{}", report.title,
                            report.interrupted ? " before the interrupt" : ""));
    write_table(screen, report);
    return screen.text();
  }
  const Run& run = report.runs[report.lead];
  write_heading(screen, report, run);
  screen.gap();
  for (const std::string& line : verdict_lines(report, run)) screen.paragraph(line);
  screen.gap();
  write_timeline(screen, report, run);
  screen.gap();
  if (run.scaling) write_scaling_account(screen, run);
  screen.gap();
  write_findings(screen, run, report.runs.size() > 2 ? 1 : 2);  // A table needs the room.
  write_ceiling(screen, run);
  screen.gap();
  write_predictions(screen, run);
  screen.gap();
  write_table(screen, report);
  screen.gap();
  write_caveats(screen, run);
  screen.gap();
  write_answer(screen, report);
  return screen.text();
}

std::string to_brief_text(const Report& report) {
  if (report.runs.empty() || !report.failures.empty() || report.interrupted) return to_summary_text(report);
  const Run& run = report.runs[report.lead];
  Screen screen;
  screen.paragraph(heading_of(report, run));
  for (const std::string& line : verdict_lines(report, run)) screen.paragraph(line);
  write_answer(screen, report);
  return screen.text();
}

}  // namespace scalescope::reports
