#include "reports/headline.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "reports/counters/counters.h"
#include "reports/phrases.h"
#include "reports/writers/sections.h"
#include "support/text.h"

namespace scalescope::reports {
namespace {

constexpr size_t max_culprits_named = 2;

/// What lost devices are doing, to follow their number.
constexpr PerBucket<std::string_view> loss_phrases{
    {"go to extra compute", "go to transfers", "wait for other devices", "go to copies", "are unused",
     "wait for input", "wait for host work", "wait for launches", "idle for no recorded reason"}};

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
  const bool one_culprit = !run.findings.empty() && run.findings.front().culprits.size() == 1;
  if (worst == Bucket::compute && run.copies > 1) phrase = "repeat another's samples";
  if (worst == Bucket::peer_wait && one_culprit && run.step_ns && !run.ledger.empty()) {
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
  if (run.host_ns) return host_sentence(*run.host_ns);
  if (!run.step_ns) return "Inconclusive: there is no device time to account for.";
  const std::string step = format_duration(run.step_ns->mean);
  if (run.findings.empty()) {
    return fmt::format("{}: a step takes {}, and {} of it is compute.",
                       run.verdict == Verdict::healthy ? "Healthy" : "Inconclusive", step,
                       percent(mean_ns_per_step(run)[Bucket::compute] / run.step_ns->mean));
  }
  const Finding& top = run.findings.front();
  if (top.cause == Cause::fewer_updates)
    return fmt::format("A step takes {}, but the schedule makes fewer updates than the baseline's.", step);
  if (top.lost_ns_per_step == 0)
    return fmt::format("A step takes {}, and the run shows {}.", step, name_of(top.cause));
  return fmt::format("A step takes {}, of which {} ({}) is lost to {}.", step,
                     format_duration(top.share * run.step_ns->mean), percent(top.share), name_of(top.cause));
}

/// A fault that the baseline shares cancels in the scaling account, which would then hide it.
bool leads_with_scaling(const Run& run) {
  if (!run.scaling || run.devices <= run.scaling->baseline_devices || run.findings.empty()) return false;
  if (run.findings.front().cause == Cause::fewer_updates) return false;
  return run.devices - run.scaling->speedup >= run.findings.front().share * run.devices / 2;
}

}  // namespace

const Run* best_fix_of(const Report& report, const Run& run) {
  const Run* best = nullptr;
  for (const Run& other : report.runs) {
    if (!other.measured_gain || other.measured_gain->against != run.label.name || !other.label.fix) continue;
    if (!best || other.measured_gain->ratio > best->measured_gain->ratio) best = &other;
  }
  return best;
}

std::vector<std::string> verdict_lines(const Report& report, const Run& run) {
  if (run.counters) return {run.counters->headline, run.counters->caveat};
  std::vector<std::string> lines;
  if (!leads_with_scaling(run)) lines.push_back(step_sentence(run));
  if (run.scaling) lines.push_back(scaling_sentence(run));
  if (const Run* best = best_fix_of(report, run)) {
    const Gain& gain = *best->measured_gain;
    lines.push_back(fmt::format("Best fix: {} {} {} this run's throughput{}.", best->label.fix->name,
                                run.source == Source::sim ? "is simulated at" : "measured", gain_text(gain),
                                gain.ci95.low > 1 ? "" : ", which is no clear gain"));
  }
  return lines;
}

std::string_view provenance(Source source) {
  constexpr std::array<std::string_view, 4> phrases{"measured on CUDA", "measured on CPU threads",
                                                    "simulated", "imported"};
  return phrases[static_cast<size_t>(source)];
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
  return facts;
}

std::string culprit_names(const Run& run, const Finding& finding) {
  const size_t count = finding.culprits.size();
  if (count > 1 && count == run.ledger.size()) return fmt::format("all {}s", device_noun(run.source));
  std::vector<std::string> names;
  for (size_t index = 0; index < std::min(count, max_culprits_named); ++index) {
    // With counters alone there is no ledger, and a culprit is the device's own number.
    const size_t culprit = finding.culprits[index];
    const LedgerRow bare{.device = static_cast<int32_t>(culprit)};
    names.push_back(device_name(run.source, run.ledger.empty() ? bare : run.ledger[culprit]));
  }
  return join(names, ", ") + (count > names.size() ? fmt::format(" and {} more", count - names.size()) : "");
}

std::string baseline_phrase(const Scaling& scaling) {
  constexpr std::array<std::string_view, 3> held{"the batch per device held", "the global batch held",
                                                 "another batch"};
  return fmt::format("against {}, with {}", fitted(scaling.baseline, 50),
                     held[static_cast<size_t>(scaling.held)]);
}

}  // namespace scalescope::reports
