#include "reports/present/wording/headline.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <fmt/ranges.h>
#include <array>
#include "reports/model/damage.h"
#include "reports/present/wording/scaling_text.h"
#include "support/text/text.h"

namespace scalescope::reports {
namespace {

constexpr size_t max_culprits_named = 3;
constexpr size_t max_path_characters = 60;

/// The finding's title, to stand in the middle of a sentence.
std::string title_clause(const Finding& finding) {
  if (finding.title.empty()) return cause_names(finding);
  return to_lower(finding.title.substr(0, 1)) + finding.title.substr(1);
}

/// A long path loses its first folders, and never the file's name.
std::string short_path(std::string_view path) {
  if (path.size() <= max_path_characters) return printable(path);
  const size_t cut = std::min(path.find('/', path.size() - max_path_characters), path.rfind('/'));
  return cut == std::string_view::npos ? printable(path, max_path_characters)
                                       : "..." + printable(path.substr(cut), max_path_characters);
}

std::string host_sentence(const HostStep& step) {
  std::string text =
      fmt::format("No GPU work was recorded. On the host, a step takes {}{}:", format_duration(step.total),
                  step.ranks > 1 ? " on each of " + counted(step.ranks, "rank") : "");
  double rest = step.total;
  for (const auto& [ns, phrase] : {std::pair(step.input, "waiting for input"),
                                   {step.summary, "logging"},
                                   {step.checkpoint, "in checkpoints"},
                                   {step.optimizer, "in the optimizer"}}) {
    if (ns > 0) text += fmt::format(" {} ({}) {},", format_duration(ns), percent(ns / step.total), phrase);
    rest = std::max(rest - ns, 0.0);
  }
  return text + fmt::format(" {} ({}) in the model and other unmarked code.", format_duration(rest),
                            percent(rest / step.total));
}

std::string step_sentence(const Run& run) {
  if (is_damaged(run) && run.findings.empty()) {
    return "Inconclusive: the recording is damaged, so no cause, ceiling or speedup is given." +
           (run.host_ns ? " " + host_sentence(*run.host_ns) : "");
  }
  if (run.host_ns) return host_sentence(*run.host_ns);
  if (!run.step_ns) return "Inconclusive: there is no device time to account for.";
  const std::string step = format_duration(run.step_ns->mean);
  if (run.findings.empty()) {
    return fmt::format(
        "{}: a step takes {}, and {} of it is compute.{}",
        run.verdict == Verdict::healthy ? "Healthy" : "Inconclusive", step,
        percent(mean_ns_per_step(run)[Bucket::compute] / run.step_ns->mean),
        run.verdict == Verdict::healthy || run.notes.empty() ? "" : " The notes say what is in doubt.");
  }
  const Finding& top = run.findings.front();
  if (costs_no_time(top))
    return fmt::format("A step takes {}, but the schedule makes fewer updates than the baseline's.", step);
  if (top.lost_ns_per_step == 0)
    return fmt::format("A step takes {}, and the run shows {}.", step, top.cause);
  return fmt::format("A step takes {}, of which {} ({}) is lost to {}.", step,
                     format_duration(top.share * run.step_ns->mean), percent(top.share), cause_names(top));
}

/// A fault that the baseline shares cancels in the scaling account, which would then hide it.
bool leads_with_scaling(const Run& run) {
  if (!run.scaling || run.devices <= run.scaling->baseline_devices || run.findings.empty()) return false;
  if (costs_no_time(run.findings.front()) || depends_on_unseen_ranks(run.findings.front())) return false;
  return run.devices - run.scaling->speedup >= run.findings.front().share * run.devices / 2;
}

std::string machine_sentence(const Run& run) {
  const int32_t most = run.label.machine_devices;
  if (most == 0 || run.devices <= most) return "";
  return fmt::format(
      "This machine cannot run that: it holds {} and has no network. The simulation is as if it held {}.",
      counted(most, device_noun(run.source)), format_count(run.devices));
}

/// What the ranks that were not recorded, or not matched, leave open.
std::string doubt_sentence(const Run& run) {
  const bool missing = run.step_ns && !run.ledger.empty() && std::cmp_greater(run.devices, run.ledger.size());
  const std::string recorded =
      fmt::format("Only {} of {} {} recorded", format_count(std::ssize(run.ledger)),
                  counted(run.devices, device_noun(run.source)), run.ledger.size() == 1 ? "was" : "were");
  const auto doubted = std::ranges::find_if(run.findings, depends_on_unseen_ranks);
  if (doubted == run.findings.end()) {
    if (!missing || run.source == Source::sim)
      return "";  // A simulation leaves out only devices that do alike.
    return recorded + "; the others are taken to be alike, but may be waiting for what was recorded.";
  }
  const std::string reason = missing            ? recorded
                             : lacks_ranks(run) ? "The other ranks were not recorded"
                                                : "The collectives could not be matched across the ranks";
  if (doubted == run.findings.begin()) return reason + ", so the trace cannot tell which.";
  return fmt::format("Another {} is lost because {}. {}, so the trace cannot tell which.",
                     percent(doubted->share), title_clause(*doubted), reason);
}

std::string profiler_sentence(const Run& run) {
  const auto doubted = std::ranges::find_if(run.findings, may_be_the_profilers);
  if (doubted == run.findings.end()) return "";
  return fmt::format(
      "{} To decide, time a step without the profiler, and pass that as `explain --step-time`.",
      doubted == run.findings.begin()
          ? "A profiler slows launches, so the trace cannot tell which."
          : fmt::format("Another {} is lost because {}.", percent(doubted->share), title_clause(*doubted)));
}

/// A mean hides a rare stall.
std::string stall_sentence(const Run& run) {
  constexpr size_t most_named = 4;
  const auto rare =
      std::ranges::find_if(run.findings, [](const Finding& each) { return !each.steps.empty(); });
  if (rare == run.findings.end() || !run.step_ns || run.step_ns->samples.empty()) return "";
  const std::vector<size_t>& steps = rare->steps;
  return fmt::format(
      "{} {}. The slowest step takes {}, and the median {}.",
      rare == run.findings.begin() ? "Most of its cost falls in"
                                   : fmt::format("Another {} is lost because {}, mostly in",
                                                 percent(rare->share), title_clause(*rare)),
      steps.size() > most_named
          ? counted(std::ssize(steps), "step")
          : fmt::format("step{} {} (counting from 0)", steps.size() > 1 ? "s" : "", fmt::join(steps, ", ")),
      format_duration(static_cast<double>(std::ranges::max(run.step_ns->samples))),
      format_duration(run.step_ns->median));
}

std::string skipped_sentence(const Run& run) {
  const int64_t count = count_of(run, Defect::skipped_process);
  if (count == 0) return "";
  return fmt::format("Left out: {} that trained or used a GPU, but not as a rank of this run.",
                     count == 1 ? "1 process" : format_count(count) + " processes");
}

std::string unexplained_sentence(const Run& run) {
  if (run.findings.empty() ||
      run.unexplained_share <= std::max(run.findings.front().share, min_finding_share))
    return "";
  return fmt::format("A larger share, {} of device time, has no known cause.",
                     percent(run.unexplained_share));
}

std::string damaged_others_sentence(const Report& report, const Run& run) {
  // Only the lead speaks for the whole report.
  if (report.runs.empty() || &run != &report.runs[report.lead]) return "";
  std::vector<const Run*> damaged;
  for (const Run& other : report.runs) {
    if (&other != &run && !other.counters && is_damaged(other)) damaged.push_back(&other);
  }
  if (damaged.empty()) return "";
  return fmt::format("Nothing is compared with {}{}, whose recording is damaged. {}",
                     fitted(damaged.front()->label.name, 50),
                     damaged.size() > 1 ? fmt::format(" and {} more", damaged.size() - 1) : "",
                     damage_sentence(*damaged.front()));
}

}  // namespace

std::vector<std::string> verdict_lines(const Report& report, const Run& run) {
  std::vector<std::string> lines;
  if (run.counters) {
    lines = {run.counters->headline, run.counters->caveat};
  } else if (!leads_with_scaling(run)) {
    lines = {step_sentence(run)};
  }
  std::array remarks{run.counters ? "" : doubt_sentence(run), profiler_sentence(run), stall_sentence(run)};
  // What concerns the top finding follows the sentence that names it.
  if (!run.findings.empty()) {
    const Finding& top = run.findings.front();
    if (may_be_the_profilers(top)) std::swap(remarks[0], remarks[1]);
    if (!top.steps.empty() && top.alternatives.empty()) std::ranges::rotate(remarks, remarks.begin() + 2);
  }
  lines.insert(lines.end(), {baseline_sentence(run), machine_sentence(run), remarks[0], remarks[1],
                             remarks[2], unexplained_sentence(run), damage_sentence(run),
                             skipped_sentence(run), damaged_others_sentence(report, run)});
  if (const Run* best = best_fix_of(report, run)) lines.push_back(best_fix_sentence(*best));
  lines.erase(std::remove(lines.begin() + 1, lines.end(), ""), lines.end());
  if (leads_with_title(run)) lines.insert(lines.begin(), run.findings.front().title + '.');
  return lines;
}

bool leads_with_title(const Run& run) {
  return !run.counters && !run.findings.empty() && !run.findings.front().title.empty();
}

std::string spread_phrase(const Run& run) {
  if (!run.step_ns || run.step_ns->samples.size() < 2) return "";
  const std::string median = format_duration(run.step_ns->median);
  const std::string slowest = format_duration(static_cast<double>(std::ranges::max(run.step_ns->samples)));
  return median == slowest ? "" : fmt::format("median {}, slowest {}", median, slowest);
}

size_t slowest_step_of(const Run& run, const Finding& finding) {
  return std::ranges::max(finding.steps, {}, [&](size_t step) {
    return run.step_ns && step < run.step_ns->samples.size() ? run.step_ns->samples[step] : 0;
  });
}

std::string cause_names(const Finding& finding) {
  std::string names(finding.cause);
  for (const std::string& other : finding.alternatives) names += fmt::format(" or {}", other);
  return names;
}

std::string cost_phrase(const Run& run, const Finding& finding) {
  const double device_ns = static_cast<double>(finding.lost_ns_per_step) / std::max(run.devices, 1);
  return fmt::format("{} ({}) of a step", format_duration(device_ns), percent(finding.share));
}

std::string gain_phrase(double speedup) {
  return speedup < 1.005 ? "no faster without it alone"
                         : fmt::format("up to {:.2f}x as fast without it", speedup);
}

std::string withheld_sentence(const Finding& finding) {
  return finding.remedy.withheld.empty() ? "" : "Not advised here: " + finding.remedy.withheld;
}

std::string where_sentence(const Finding& finding) {
  std::vector<std::string> places;
  places.reserve(finding.where.size());
  for (const SourceLine& each : finding.where)
    places.push_back(
        fmt::format("{} ({}:{})", printable(each.function, 40), short_path(each.file), each.line));
  return places.empty() ? "" : fmt::format("In your code: {}.", join(places, ", "));
}

std::string finding_title(const Run& run, const Finding& finding) {
  return fmt::format("{}{} on {}", cause_names(finding), depends_on_unseen_ranks(finding) ? ", seen" : "",
                     culprit_names(run, finding));
}

std::string hardware_of(const Run& run) {
  if (run.devices == 0) return "";
  const std::string name = run.counters         ? common_name(*run.counters)
                           : run.ledger.empty() ? ""
                                                : run.ledger.front().name;
  const bool named = run.source != Source::cpu && !name.empty();
  return named ? fmt::format("{} x {}", run.devices, fitted(name, 30))
               : counted(run.devices, device_noun(run.source));
}

std::vector<std::string> facts_of(const Run& run) {
  std::vector<std::string> facts;
  if (run.devices > 0) facts.push_back(hardware_of(run));
  facts.emplace_back(provenance(run.source));
  if (run.global_batch > 0) facts.push_back(fmt::format("global batch {}", format_count(run.global_batch)));
  if (run.steps > 0) facts.push_back(counted(run.steps, "step"));
  if (const std::string spread = spread_phrase(run); !spread.empty()) facts.back() += ": " + spread;
  if (run.tokens_per_s) facts.push_back(format_count(std::llround(*run.tokens_per_s)) + " tokens/s");
  if (run.mfu) facts.push_back("MFU " + percent(*run.mfu));
  return facts;
}

std::string culprit_names(const Run& run, const Finding& finding) {
  const size_t count = finding.culprits.size();
  if (count > 1 && count == run.ledger.size()) return fmt::format("all {}s", device_noun(run.source));
  std::vector<std::string> names;
  // One more name is as short as saying that there is one more.
  const size_t named = count <= max_culprits_named + 1 ? count : max_culprits_named;
  for (size_t index = 0; index < named; ++index) {
    const size_t culprit = finding.culprits[index];
    if (run.counters) {
      names.push_back("GPU " + culprit_label(*run.counters, culprit));
      continue;
    }
    const LedgerRow bare{.device = static_cast<int32_t>(culprit)};
    names.push_back(device_name(run.source, run.ledger.empty() ? bare : run.ledger[culprit]));
  }
  return join(names, ", ") + (count > names.size() ? fmt::format(" and {} more", count - names.size()) : "");
}

}  // namespace scalescope::reports
