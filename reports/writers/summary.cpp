#include "reports/writers/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <ranges>
#include <vector>

#include "reports/phrases.h"
#include "reports/writers/sections.h"
#include "support/text.h"

namespace scalescope::reports {
namespace {

constexpr size_t max_findings_shown = 3;
constexpr size_t max_culprits_named = 2;
constexpr size_t max_evidence_shown = 6;
constexpr size_t max_notes_shown = 5;

/// What lost devices are doing, to follow their number.
constexpr PerBucket<std::string_view> loss_phrases{
    {"go to extra compute", "go to transfers", "wait for other devices", "go to copies", "are unused",
     "wait for input", "wait for host work", "wait for launches", "idle for no recorded reason"}};

std::string_view provenance(Source source) {
  constexpr std::array<std::string_view, 4> phrases{"measured on CUDA", "measured on CPU threads",
                                                    "simulated", "imported"};
  return phrases[static_cast<size_t>(source)];
}

void write_heading(Screen& screen, const Report& report, const Run& run) {
  std::vector<std::string> parts{fitted(report.title.empty() ? run.label.name : report.title, 60)};
  const bool named = run.source != Source::cpu && !run.ledger.empty() && !run.ledger.front().name.empty();
  if (run.devices > 0) {
    parts.push_back(named ? fmt::format("{} x {}", run.devices, fitted(run.ledger.front().name, 30))
                          : counted(run.devices, device_noun(run.source)));
  }
  parts.emplace_back(provenance(run.source));
  if (run.global_batch > 0) parts.push_back(fmt::format("global batch {}", format_count(run.global_batch)));
  if (run.steps > 0) parts.push_back(counted(run.steps, "step"));
  screen.paragraph(join(parts, "   "));
  if (report.runs.size() > 1) screen.line(fmt::format("Explaining {}", run.label.name));
  if (report.interrupted) screen.line("Interrupted: these are the runs that had finished.");
}

std::string culprit_names(const Run& run, const Finding& finding) {
  const size_t count = finding.culprits.size();
  if (count > 1 && count == run.ledger.size()) return fmt::format("all {}s", device_noun(run.source));
  std::vector<std::string> names(std::min(count, max_culprits_named));
  for (size_t index = 0; index < names.size(); ++index) {
    names[index] = device_name(run.source, run.ledger[finding.culprits[index]]);
  }
  return join(names, ", ") + (count > names.size() ? fmt::format(" and {} more", count - names.size()) : "");
}

std::string scaling_sentence(const Run& run) {
  const Scaling& scaling = *run.scaling;
  std::string text = fmt::format("{} deliver{} {:.2f}.", counted(run.devices, device_noun(run.source)),
                                 run.devices == 1 ? "s" : "", scaling.speedup);
  const double lost = run.devices - scaling.speedup;
  if (lost < 0.005) return text;
  const Bucket worst =
      std::ranges::max(all_buckets, {}, [&](Bucket each) { return scaling.lost_devices[each]; });
  std::string phrase(loss_phrases[worst]);
  double part = scaling.lost_devices[worst];
  if (worst == Bucket::peer_wait && !run.findings.empty() && run.findings.front().culprits.size() == 1) {
    // The culprit's own waiting is for the others.
    const Finding& top = run.findings.front();
    const double own = ns_per_step(run.ledger[top.culprits.front()])[worst] / run.step_ns->mean;
    if (own < part / 2) {
      part -= own;
      phrase = "wait for " + culprit_names(run, top);
    }
  }
  if (part > lost)
    return text + fmt::format(" {:.2f} {}; savings elsewhere leave {:.2f} lost.", part, phrase, lost);
  return text + fmt::format(" Of the {:.2f} lost, {:.2f} {}.", lost, part, phrase);
}

std::string step_sentence(const Run& run) {
  if (!run.step_ns) return "Inconclusive: there is no device time to account for.";
  const std::string step = format_duration(run.step_ns->mean);
  if (run.findings.empty()) {
    return fmt::format("{}: a step takes {}, and {} of it is compute.",
                       run.verdict == Verdict::healthy ? "Healthy" : "Inconclusive", step,
                       percent(mean_ns_per_step(run)[Bucket::compute] / run.step_ns->mean));
  }
  const Finding& top = run.findings.front();
  return fmt::format("A step takes {}, of which {} ({}) is lost to {}.", step,
                     format_duration(top.share * run.step_ns->mean), percent(top.share), name_of(top.cause));
}

/// A fault that the baseline shares cancels in the scaling account, which would then hide it.
bool leads_with_scaling(const Run& run) {
  if (!run.scaling || run.devices <= run.scaling->baseline_devices || run.findings.empty()) return false;
  return run.devices - run.scaling->speedup >= run.findings.front().share * run.devices / 2;
}

void write_best_fix(Screen& screen, const Report& report, const Run& run) {
  const Run* best = nullptr;
  for (const Run& other : report.runs) {
    if (!other.measured_gain || other.measured_gain->against != run.label.name || !other.label.fix) continue;
    if (!best || other.measured_gain->ratio > best->measured_gain->ratio) best = &other;
  }
  if (!best) return;
  const Gain& gain = *best->measured_gain;
  screen.paragraph(fmt::format("Best fix: {} measured {} this run's throughput{}.", best->label.fix->name,
                               gain_text(gain), gain.ci95.low > 1 ? "" : ", which is no clear gain"));
}

void write_lead(Screen& screen, const Report& report, const Run& run) {
  if (!leads_with_scaling(run)) screen.paragraph(step_sentence(run));
  if (run.scaling) screen.paragraph(scaling_sentence(run));
  write_best_fix(screen, report, run);
}

void write_scaling_account(Screen& screen, const Run& run) {
  constexpr std::array<std::string_view, 3> held{"the batch per device held", "the global batch held",
                                                 "another batch"};
  const PerBucket<double>& lost = run.scaling->lost_devices;
  std::vector<Bucket> buckets(all_buckets.begin(), all_buckets.end());
  std::erase_if(buckets, [&](Bucket bucket) { return std::abs(lost[bucket]) < 0.005; });
  std::ranges::stable_sort(buckets, std::greater(), [&](Bucket bucket) { return lost[bucket]; });
  std::string text = run.source == Source::cpu ? "Devices lost" : "GPUs lost";
  for (const Bucket bucket : buckets) text += fmt::format("   {} {:.2f}", name_of(bucket), lost[bucket]);
  screen.paragraph(buckets.empty() ? text + "   none" : text, 0, 2);
  screen.paragraph(fmt::format("against {}, with {}", fitted(run.scaling->baseline, 50),
                               held[static_cast<size_t>(run.scaling->held)]),
                   2);
}

void write_findings(Screen& screen, const Run& run, size_t in_detail) {
  for (size_t index = 0; index < std::min(run.findings.size(), max_findings_shown); ++index) {
    const Finding& finding = run.findings[index];
    screen.paragraph(
        fmt::format("{}  {} on {}: {} a step{}, {} of device time", index == 0 ? "CAUSE" : "ALSO ",
                    name_of(finding.cause), culprit_names(run, finding),
                    format_duration(static_cast<double>(finding.lost_ns_per_step)),
                    run.devices > 1 ? " in all" : "", percent(finding.share)),
        0, 2);
    if (index >= in_detail) continue;
    std::string sentences;
    for (const Evidence& each : finding.evidence | std::views::take(max_evidence_shown))
      sentences += each.text + ' ';
    screen.paragraph(trim(sentences), 2);
    screen.paragraph("Change: " + finding.advice, 2, 2);
    if (index == 0) screen.paragraph("Price: " + finding.price, 2, 2);
  }
  if (run.findings.size() > max_findings_shown) {
    screen.line(fmt::format("... and {} more in the JSON report", run.findings.size() - max_findings_shown));
  }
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

std::string to_summary_text(const Report& report) {
  Screen screen;
  if (report.runs.empty()) {
    screen.line(fmt::format("{}   no run finished{}", report.title,
                            report.interrupted ? " before the interrupt" : ""));
    write_table(screen, report);
    return screen.text();
  }
  const Run& run = report.runs[report.lead];
  write_heading(screen, report, run);
  screen.gap();
  write_lead(screen, report, run);
  screen.gap();
  write_timeline(screen, report, run);
  screen.gap();
  if (run.scaling) write_scaling_account(screen, run);
  screen.gap();
  write_findings(screen, run, report.runs.size() > 2 ? 1 : 2);  // A table needs the room.
  screen.gap();
  write_table(screen, report);
  screen.gap();
  write_caveats(screen, run);
  return screen.text();
}

}  // namespace scalescope::reports
