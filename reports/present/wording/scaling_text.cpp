#include "reports/present/wording/scaling_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "reports/model/phrases.h"
#include "reports/present/wording/headline.h"
#include "support/text/text.h"

namespace scalescope::reports {
namespace {

/// Two runs of one job on a shared machine can differ by tens of percent, but seldom by this factor.
constexpr double clear_gain_in_one_run = 1.5;

constexpr std::string_view ask_for_batches = "give `explain` --batch and --baseline-batch";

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
  if (worst == Bucket::transfer && std::ranges::any_of(run.findings, depends_on_unseen_ranks))
    phrase = "go to transfers or wait for a late rank";
  if (worst == Bucket::peer_wait && one_culprit && run.step_ns && !run.ledger.empty()) {
    // The culprit's own waiting is for the others.
    const Finding& top = run.findings.front();
    const double own = ns_per_step(run.ledger[top.culprits.front()])[worst] / run.step_ns->mean;
    if (own < part / 2) {
      part -= own;
      phrase = "wait for " + culprit_names(run, top);
    }
  }
  if (std::round(100 * part) > std::round(100 * lost))  // As they are printed.
    return text + fmt::format(" {:.2f} {}; savings elsewhere leave {:.2f} lost.", part, phrase, lost);
  return text + fmt::format(" Of the {:.2f} lost, {:.2f} {}.", lost, part, phrase);
}

std::string kernels_clause(const BaselineComparison& comparison) {
  return fmt::format("A step's kernels take {:.2f} times as long as the baseline's",
                     comparison.kernel_time_ratio);
}

std::string both_readings(const Run& run, const BaselineComparison& comparison) {
  const double unit = comparison.baseline_devices;
  return fmt::format(
      "{} deliver {:.2f} if the global batch was held, or {:.2f} if the batch per device was. {}, which "
      "speaks "
      "against {}: {}.",
      counted(run.devices, device_noun(run.source)), unit * comparison.throughput_if_global_batch_held,
      unit * comparison.throughput_if_per_device_batch_held, kernels_clause(comparison),
      comparison.kernel_time_ratio < 1 ? "the second" : "both", ask_for_batches);
}

std::string comparison_sentence(const Run& run, const BaselineComparison& comparison) {
  const bool as_many = run.devices == comparison.baseline_devices;
  std::string text =
      fmt::format("Against {}, on {}, a step takes {} in place of {}", fitted(comparison.baseline, 50),
                  as_many ? fmt::format("as many {}s", device_noun(run.source))
                          : counted(comparison.baseline_devices, device_noun(run.source)),
                  format_duration(run.step_ns->mean),
                  format_duration(run.step_ns->mean * comparison.throughput_if_global_batch_held));
  if (comparison.throughput) {
    text += fmt::format(": {:.2f}x the throughput{}.", *comparison.throughput,
                        comparison.batch_assumed ? ", with the batch per device assumed to be the same" : "");
  } else {
    text +=
        fmt::format(": {:.2f}x the throughput if the global batch is the same. {}, so it may not be: {}.",
                    comparison.throughput_if_global_batch_held, kernels_clause(comparison), ask_for_batches);
  }
  return as_many ? text : text + " For a scaling account, make the run on fewer devices the baseline.";
}

}  // namespace

std::string baseline_sentence(const Run& run) {
  if (run.scaling) {
    if (!run.scaling->batch_assumed) return scaling_sentence(run);
    return fmt::format("{} The batch per device is assumed to be the baseline's; if it is not, {}.",
                       scaling_sentence(run), ask_for_batches);
  }
  if (!run.comparison || !run.step_ns) return "";
  return run.devices > run.comparison->baseline_devices ? both_readings(run, *run.comparison)
                                                        : comparison_sentence(run, *run.comparison);
}

std::string baseline_phrase(const Scaling& scaling) {
  constexpr std::array<std::string_view, 3> held{"the batch per device held", "the global batch held",
                                                 "another batch"};
  return fmt::format("against {}, with {}{}", fitted(scaling.baseline, 50),
                     held[static_cast<size_t>(scaling.held)], scaling.batch_assumed ? " (assumed)" : "");
}

bool gain_is_clear(const Run& fixed) {
  const Gain& gain = *fixed.measured_gain;
  // A gain that prints as 1.00x is none.
  return gain_is_from_one_run(fixed) ? gain.ratio >= clear_gain_in_one_run
                                     : gain.ci95.low > 1 && gain.ratio >= 1.005;
}

std::string gain_text(const Run& fixed) {
  const Gain& gain = *fixed.measured_gain;
  if (gain.ci95.from == Spread::repeats)
    return fmt::format("{:.2f}x ({:.2f}-{:.2f})", gain.ratio, gain.ci95.low, gain.ci95.high);
  return fmt::format("{:.2f}x{}", gain.ratio, gain_is_from_one_run(fixed) ? " (1 run)" : "");
}

std::string best_fix_sentence(const Run& fixed) {
  const std::string_view doubt =
      gain_is_clear(fixed) ? ""
      : gain_is_from_one_run(fixed)
          ? ", which is no clear gain: one run of each cannot tell it from noise, but `run --repeat 5` can"
          : ", which is no clear gain";
  return fmt::format("Best fix: {} {} {} this run's throughput{}.", fixed.label.fix->name,
                     fixed.source == Source::sim ? "is simulated at" : "measured", gain_text(fixed), doubt);
}

}  // namespace scalescope::reports
