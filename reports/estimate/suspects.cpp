// Weighs the evidence, the most direct first, and writes the headlines.

#include "reports/estimate/suspects.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reports/estimate/changes.h"
#include "reports/estimate/experiments.h"
#include "reports/estimate/reading/devices.h"
#include "reports/model/phrases.h"
#include "support/text/text.h"

namespace scalescope::estimate {
namespace {

using reports::percent;

void weigh_stated_input(Estimate& estimate) {
  const CompletedTiming& run = *std::ranges::max_element(estimate.runs, {}, &CompletedTiming::input_share);
  if (!run.input_share) return;
  const double share = *run.input_share;
  const std::string reason =
      fmt::format("{} of the time on {} goes to waiting for data", percent(share), devices_text(run));
  if (share < 0.05) {
    if (!estimate.lead || estimate.runs[*estimate.lead].input_s)
      suspect(estimate, causes::input_bound, Plausibility::ruled_out, reason);
    return;
  }
  estimate.headlines.push_back(
      reason + (share < 0.999
                    ? fmt::format("; without that it would be up to {:.3g} times as fast.", 1 / (1 - share))
                    : "."));
  suspect(estimate, causes::input_bound, Plausibility::fits, reason);
  suspect(estimate, causes::host_sync, Plausibility::possible,
          "a timer around the loader also catches a wait for the GPU's earlier work");
  if (share < 0.2) return;
  propose(
      estimate,
      {"Time the job on one batch that stays on the GPU.",
       {},
       {fmt::format(
            "It takes about {} of the time: input-bound. Add workers, prefetch, and cache what is decoded.",
            percent(1 - share)),
        "It is hardly faster: the timer caught the GPU's own work."}});
}

void weigh_passes(Estimate& estimate) {
  const auto run = std::ranges::find_if(estimate.runs, goes_through_all_data);
  if (run == estimate.runs.end()) return;
  const std::string reason =
      fmt::format("an epoch on {} holds {} samples, and the data set {}", devices_text(*run),
                  figure_text(*run->counted_samples), figure_text(*run->dataset));
  estimate.headlines.push_back(fmt::format("Each GPU seems to go through all of the data: {}.", reason));
  suspect(estimate, causes::duplicated_data, Plausibility::fits, reason);
  propose(estimate, printing_samples(*run));
}

void weigh_cpu(Estimate& estimate) {
  const auto cpu = std::ranges::find(estimate.runs, Counted::cpu, &CompletedTiming::counted);
  if (cpu == estimate.runs.end()) return;
  const CompletedTiming* best = nullptr;
  for (const CompletedTiming& run : estimate.runs) {
    if (run.counted != Counted::cpu && speed_ratio(run, *cpu) &&
        (best == nullptr || speed_ratio(run, *cpu) > speed_ratio(*best, *cpu)))
      best = &run;
  }
  if (best == nullptr) return;
  const double ratio = *speed_ratio(*best, *cpu);
  estimate.headlines.push_back(fmt::format("The throughput of {} is {:.3g} times the CPU's.{}",
                                           devices_text(*best), ratio,
                                           ratio < 1 ? " Staying on the CPU is a valid answer." : ""));
  if (ratio > 2) return;
  suspect(estimate, causes::launch_bound, Plausibility::fits,
          "a model that a CPU trains as fast has too little arithmetic to outweigh its launches");
  suspect(estimate, causes::small_batch, Plausibility::fits,
          best->step_s
              ? fmt::format("a step of {} is then nearly all fixed cost", seconds_text(*best->step_s))
              : "a step is then nearly all fixed cost");
  if (best->count() > 1)
    suspect(estimate, causes::small_collectives, Plausibility::possible,
            "several GPUs add the latency of an exchange to every step");
  suspect(estimate, causes::input_bound, ratio < 1 / noise ? Plausibility::ruled_out : Plausibility::fits,
          ratio < 1 / noise ? "the loader fed the CPU faster"
                            : "a slow loader holds every device to the same rate");
  suspect(estimate, causes::host_parameters, Plausibility::possible,
          "part of the model may run on the CPU in both");
  propose(estimate,
          {fmt::format("Time one GPU at {}, or the largest that fits.",
                       best->global_batch ? "a batch of " + batch_text(8 * *best->global_batch)
                                          : "eight times the batch"),
           {},
           {"A step takes hardly longer than now: fixed costs rule. Keep one device and the large batch.",
            "It grows with the batch: the time goes to the input, or to work on the host."}});
}

void weigh_schedule(Estimate& estimate) {
  const CompletedTiming& least = *std::ranges::min_element(
      estimate.runs, {}, [](const CompletedTiming& run) { return run.update_ratio.value_or(1); });
  if (least.update_ratio.value_or(1) * noise < 1) {
    // Fewer steps over the same epochs are what more GPUs are for, and were given only to time the run.
    if ((least.has_total || least.from_log) && least.fixed_epochs_ratio.value_or(1) * noise > 1) return;
    const auto fraction = [](double ratio) { return ratio < 1 ? "1/" + figure_text(1 / ratio) : "all"; };
    const std::string reason = fmt::format("the run on {} makes {} of the first run's updates",
                                           devices_text(least), fraction(*least.update_ratio));
    estimate.headlines.push_back(
        fmt::format("The schedules differ: {}{}.", reason,
                    least.fixed_epochs_ratio > *least.update_ratio * noise
                        ? fmt::format(", or {} if an epoch is a fixed number of steps",
                                      fraction(*least.fixed_epochs_ratio))
                        : ""));
    suspect(estimate, causes::fewer_updates, Plausibility::fits,
            "it costs no time, but a model that is updated less often may learn less");
    propose(estimate,
            {fmt::format("Train on {} for as many updates as the run on the fewest devices made.",
                         devices_text(least)),
             {},
             {"The quality returns: fewer-updates. For a larger batch, keep the epochs and scale the rate.",
              "It does not: look at how the loss is reduced over devices, at batch norm, and at "
              "duplicated-data."}});
  }
}

void weigh_fixed_cost(Estimate& estimate) {
  if (!estimate.cost || estimate.lead) return;
  const CostFit& cost = *estimate.cost;
  const CompletedTiming& run = *std::ranges::min_element(
      estimate.runs, {}, [](const CompletedTiming& each) { return each.device_batch.value_or(1e18); });
  const double share = cost.fixed_s / (cost.fixed_s + cost.per_sample_s * *run.device_batch);
  const std::string reason = fmt::format("{} of a step at {} samples a device is fixed", percent(share),
                                         figure_text(*run.device_batch));
  estimate.headlines.push_back(reason + ".");
  suspect(estimate, causes::small_batch, share < 0.2 ? Plausibility::ruled_out : Plausibility::fits, reason);
  if (share < 0.2) return;
  suspect(estimate, causes::launch_bound, share > 0.8 ? Plausibility::fits : Plausibility::possible,
          "launches cost the same at any batch");
  suspect(estimate, causes::host_parameters, Plausibility::possible,
          "so does an update that runs on the CPU");
  propose(
      estimate,
      tracing(
          "The GPU is idle in the fixed part: launch-bound or host-parameters. It is busy: small-batch."));
}

/// Runs that differ in more than their number of devices still have a ratio, or a reason why they have none.
void weigh_unlike_runs(Estimate& estimate) {
  const std::vector<CompletedTiming>& runs = estimate.runs;
  const auto first = std::ranges::find_if(runs, is_timed);
  const bool has_answer = !estimate.headlines.empty();
  for (auto run = first; run != runs.end(); ++run) {
    if (run == first || !is_timed(*run)) continue;
    const MaybeNumber ratio = speed_ratio(*run, *first);
    const std::string pair = fmt::format("Timing {} ", run - runs.begin() + 1);
    const bool is_apart = std::ranges::none_of(
        runs, [&](const auto& other) { return &other != &*run && speed_ratio(*run, other); });
    if (is_apart) {
      estimate.headlines.push_back(
          pair + (run->tokens_per_s || first->tokens_per_s
                      ? "cannot be compared with the others: give each its batch and its sequence length."
                      : "cannot be compared with the others: give each its batch, and the data set's size "
                        "with `estimate --samples`."));
      return;
    }
    const bool cards_differ =
        !same_card(run->card, first->card) && run->count() != first->count() && run->speedups.empty();
    if (!ratio || (has_answer && !cards_differ) || run - first > 3) continue;
    estimate.headlines.push_back(fmt::format(
        "{}has {:.2f} times the throughput of timing {}.{}", pair, *ratio, first - runs.begin() + 1,
        cards_differ ? " Their cards differ, so that is no efficiency." : ""));
  }
}

/// What a figure was taken for belongs beside the answer that hangs on it.
void say_what_was_assumed(Estimate& estimate) {
  if (!estimate.lead) return;
  const CompletedTiming& run = estimate.runs[*estimate.lead];
  const Speedup& speedup = run.speedups.front();
  const CompletedTiming& baseline = estimate.runs[speedup.baseline];
  if (run.has_total && !run.step_s && !run.epoch_s && !run.samples_per_s && !run.tokens_per_s) {
    estimate.headlines.emplace_back(
        "The times are taken as whole runs over the same data. If the runs made a fixed number of steps "
        "instead, add that number.");
  } else if (const MaybeNumber longer = over(run.total_s, baseline.total_s);
             longer && run.has_schedule && !about(*longer * speedup.ratio, 1, noise)) {
    estimate.headlines.push_back(fmt::format(
        "The whole run takes {} against {}, since it trains on {:.3g} times as many samples{}.",
        seconds_text(*run.total_s), seconds_text(*baseline.total_s), *longer * speedup.ratio,
        run.global_batch || run.samples_per_s
            ? ""
            : ", if each GPU kept its batch. If the global batch was held, say so with `estimate --batch`"));
  }
  if (run.assumed == Extent::step && std::min(run.step_s, baseline.step_s) >= 1 && speedup.held != "global")
    estimate.headlines.emplace_back("Each time is taken as one step. If it is an epoch, write 's/epoch'.");
  if (const MaybeNumber if_each = ratio_if_batch_is_each(run, baseline)) {
    estimate.headlines.push_back(
        fmt::format("The batch of {0:.0f} is taken as that of all GPUs together. If each had {0:.0f}, write "
                    "'batch {0:.0f} per gpu': {1}.",
                    *run.global_batch / run.accumulation,
                    *if_each == speedup.ratio ? "the ratio stays, but other causes fit"
                                              : fmt::format("they then give {:.2f} times", *if_each)));
  }
  if (run.rate_is_of_all && speedup.ratio < noise && speedup.ratio > 0.5)
    estimate.headlines.emplace_back(
        "The rates are taken as those of all GPUs together. If a log gives each GPU's own, add 'per gpu'.");
  if (run.accumulation != baseline.accumulation && run.step_s && !run.from_log) {
    estimate.headlines.emplace_back(
        "A step is taken as one update, with all that it accumulates. If your timer counts each batch, as "
        "Lightning's does, write 's/batch'.");
  }
}

std::string summary_of(const CompletedTiming& run) {
  const bool is_bar_of_an_epoch = run.from_log && !run.has_total && run.counted_steps;
  if (run.iterations && (run.epochs || run.total_s) && !is_bar_of_an_epoch) {
    return fmt::format("{} iterations{}{}.", figure_text(*run.iterations),
                       run.epochs ? fmt::format(" are {} epochs", figure_text(*run.epochs)) : "",
                       run.total_s ? fmt::format("{} take {} on {}", run.epochs ? ", and" : "",
                                                 seconds_text(*run.total_s), devices_text(run))
                                   : "");
  }
  if (run.step_s && run.steps_per_epoch) {
    return fmt::format("At {} a step and {} steps an epoch, an epoch takes {}.", seconds_text(*run.step_s),
                       figure_text(*run.steps_per_epoch), seconds_text(*run.epoch_s));
  }
  if (run.total_s && !run.has_total)
    return fmt::format("The whole run takes {} on {}.", seconds_text(*run.total_s), devices_text(run));
  return "These figures alone point to no cause.";
}

void propose_missing_timing(Estimate& estimate) {
  if (estimate.lead) {
    const CompletedTiming& lead = estimate.runs[*estimate.lead];
    const bool batch_is_assumed = lead.step_s && !lead.global_batch && !lead.tokens_per_step && !lead.epoch_s;
    if (lead.speedups.front().efficiency < coarse || lead.speedups.front().held == "neither") {
      estimate.headlines.push_back(
          fmt::format("{} is not the problem. A fault that both runs share would not show here.",
                      batch_is_assumed ? "If each GPU kept its batch, scaling" : "Scaling"));
    }
    return propose(estimate, tracing("It shows whether the GPUs are busy, in the baseline too."));
  }
  const CompletedTiming& run = *std::ranges::max_element(estimate.runs, {}, &CompletedTiming::count);
  if (estimate.headlines.empty()) estimate.headlines.push_back(summary_of(run));
  estimate.notes.emplace_back(
      "The efficiency is unknown: it needs timings of one job on two numbers of GPUs.");
  if (!is_timed(run))
    return propose(estimate, {"Time 100 steps after the first 10, and add the time of one.",
                              {},
                              {"That gives the hours of the whole schedule."}});
  if (run.counted == Counted::unknown) {
    return propose(
        estimate,
        {"Run the job on another number of GPUs, with the same batch on each, and give `scalescope estimate` "
         "both "
         "logs, each after its devices, as in: \"1 gpu\" one.log \"4 gpus\" four.log",
         {},
         {"A step that takes as long on both, in an epoch of fewer steps, means full efficiency."}});
  }
  const bool is_cpu = run.counted == Counted::cpu;
  propose(estimate, {fmt::format("Time {} with the same batch on each device, and add that timing.",
                                 run.count() > 1 || is_cpu ? "one " + device_noun(run) +
                                                                 (run.card.empty() ? "" : " of the same kind")
                                                           : "two " + device_noun(run) + "s"),
                     {},
                     {is_cpu ? "That shows what a GPU would save."
                             : "A step that takes as long on both means full efficiency."}});
}

void note_warm_up(Estimate& estimate, const CompletedTiming& run) {
  if (!run.first_s || (!run.step_s && !run.epoch_s)) return;
  const double steady_s =
      run.epoch_s && run.first_s >= run.epoch_s ? *run.epoch_s : run.step_s.value_or(*run.first_s);
  if (*run.first_s > steady_s) {
    estimate.notes.push_back(fmt::format("On {}, {} of warm-up is paid once, and left out above.",
                                         devices_text(run), seconds_text(*run.first_s - steady_s)));
  }
}

}  // namespace

void suspect(Estimate& estimate, const reports::Cause& cause, Plausibility fit, std::string reason) {
  if (std::ranges::count(estimate.suspects, cause.name, &Suspect::cause) == 0)
    estimate.suspects.push_back({cause.name, fit, std::move(reason)});
}

void propose(Estimate& estimate, ProposedExperiment experiment) {
  if (estimate.experiment.action.empty()) estimate.experiment = std::move(experiment);
}

void name_suspects(Estimate& estimate) {
  weigh_stated_input(estimate);
  weigh_passes(estimate);
  weigh_changes(estimate);
  weigh_cpu(estimate);
  weigh_scaling(estimate);
  weigh_fixed_cost(estimate);
  weigh_unlike_runs(estimate);
  weigh_schedule(estimate);
  say_what_was_assumed(estimate);
  if (estimate.experiment.action.empty()) propose_missing_timing(estimate);
  for (const CompletedTiming& run : estimate.runs) note_warm_up(estimate, run);
  std::ranges::stable_sort(estimate.suspects, {}, &Suspect::fit);
}

}  // namespace scalescope::estimate
