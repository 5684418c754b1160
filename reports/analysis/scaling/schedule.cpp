#include "reports/analysis/scaling/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reports/analysis/scaling/scaling.h"
#include "reports/model/phrases.h"
#include "support/error.h"
#include "support/text/text.h"

namespace scalescope::reports {
namespace {

/// People round the size of a data set, and hold some of it out.
constexpr double pass_tolerance = 0.1;
/// Keeps every product of two figures finite, and each figure exact as a double.
constexpr double max_schedule_figure = 1e15;

void check_figure(std::string_view what, double figure) {
  if (std::isnan(figure) || figure < 0 || figure > max_schedule_figure)
    throw InputError(fmt::format("{} must be from 0 to {:g}, not {:g}", what, max_schedule_figure, figure));
}

void check_figures(const RunFacts& facts) {
  const StatedSchedule& stated = facts.schedule;
  check_figure("the size of the data set", static_cast<double>(stated.dataset_size));
  check_figure("the number of epochs", stated.epochs);
  check_figure("the steps per epoch", static_cast<double>(stated.steps_per_epoch));
  check_figure("the number of iterations", static_cast<double>(stated.iterations));
  check_figure("the samples processed per step", static_cast<double>(facts.processed_batch));
  if (stated.steps_per_update < 1)
    throw InputError(fmt::format("an update takes at least one step, not {}", stated.steps_per_update));
}

/// The last batch of a pass may be dropped or padded, so the count may be off by one step.
bool makes_passes(const Run& run, const StatedSchedule& stated, int32_t passes) {
  if (stated.dataset_size == 0 || stated.steps_per_epoch == 0 || run.global_batch == 0) return false;
  const double steps =
      passes * static_cast<double>(stated.dataset_size) / static_cast<double>(run.global_batch);
  const double miss = std::abs(static_cast<double>(stated.steps_per_epoch) - steps);
  return miss < 1 || miss <= pass_tolerance * steps;
}

void count_copies(const RunFacts& facts, Run& run) {
  if (run.global_batch > 0 && facts.processed_batch > 0) {
    if (facts.processed_batch < run.global_batch) {
      throw InputError(fmt::format("a step that processes {} cannot have {} distinct ones",
                                   counted(facts.processed_batch, "sample"), format_count(run.global_batch)));
    }
    run.copies = static_cast<double>(facts.processed_batch) / static_cast<double>(run.global_batch);
    run.global_batch = facts.processed_batch;
  } else if (replicas_of(run) > 1 && makes_passes(run, facts.schedule, replicas_of(run)) &&
             !makes_passes(run, facts.schedule, 1)) {
    run.copies = replicas_of(run);
  }
}

std::optional<double> mean_step_ns(const Run& run) {
  if (run.step_ns) return run.step_ns->mean;
  return run.host_ns ? std::optional(run.host_ns->total) : std::nullopt;
}

std::optional<double> steps_of_an_epoch(const StatedSchedule& stated, const Run& run) {
  if (stated.steps_per_epoch > 0) return static_cast<double>(stated.steps_per_epoch);
  if (stated.dataset_size > 0 && run.global_batch > 0)
    return std::ceil(static_cast<double>(stated.dataset_size) / distinct_batch(run));
  if (stated.epochs > 0 && stated.iterations > 0)
    return static_cast<double>(stated.iterations) / stated.epochs;
  return {};
}

void check_length(const StatedSchedule& stated, double steps_per_epoch) {
  const auto iterations = static_cast<double>(stated.iterations);
  const double miss = std::abs(stated.epochs * steps_per_epoch - iterations);
  if (steps_per_epoch >= 1 && miss <= std::max(stated.epochs, pass_tolerance * iterations)) return;
  if (steps_per_epoch < 1) {
    throw InputError(fmt::format("{} cannot make {} epochs: an epoch takes at least one",
                                 counted(stated.iterations, "iteration"), format_figure(stated.epochs)));
  }
  throw InputError(fmt::format("at {} steps an epoch, {} are {} epochs, not {}: give one of the two",
                               format_figure(steps_per_epoch), counted(stated.iterations, "iteration"),
                               format_figure(iterations / steps_per_epoch), format_figure(stated.epochs)));
}

TrainingSchedule work_out(const StatedSchedule& stated, const Run& run) {
  TrainingSchedule schedule{.stated = stated, .steps_per_epoch = steps_of_an_epoch(stated, run)};
  if (stated.epochs > 0) schedule.epochs = stated.epochs;
  if (stated.iterations > 0) schedule.iterations = static_cast<double>(stated.iterations);
  const auto per_update = static_cast<double>(stated.steps_per_update);
  // With no marks the whole recording counts as one step, and that is no iteration.
  const bool marked = count_of(run, Defect::steps_not_marked) == 0;
  const std::optional<double> step_ns = marked ? mean_step_ns(run) : std::nullopt;
  if (const std::optional<double> steps = schedule.steps_per_epoch) {
    if (schedule.epochs && schedule.iterations) check_length(stated, *steps);
    if (!schedule.iterations && schedule.epochs) schedule.iterations = std::ceil(stated.epochs * *steps);
    if (!schedule.epochs && schedule.iterations) schedule.epochs = *schedule.iterations / *steps;
    schedule.updates_per_epoch = *steps / per_update;
    if (step_ns) schedule.epoch_seconds = *steps * *step_ns / 1e9;
  }
  if (schedule.iterations) {
    if (*schedule.iterations > max_schedule_figure)
      throw InputError(fmt::format("the schedule has {:g} steps, which no job runs", *schedule.iterations));
    schedule.total_updates = std::ceil(*schedule.iterations / per_update);
    if (step_ns) schedule.seconds = *schedule.iterations * *step_ns / 1e9;
  }
  return schedule;
}

void note_gaps(const TrainingSchedule& schedule, bool unasked, Run& run) {
  const StatedSchedule& stated = schedule.stated;
  const char* for_a_pass = stated.dataset_size > 0 ? "--batch"
                           : run.global_batch > 0  ? "--dataset-size"
                                                   : "--dataset-size and --batch";
  const std::optional<double> passes = passes_per_epoch(run);
  if (!schedule.steps_per_epoch) {
    run.notes.push_back(
        fmt::format("For the length of an epoch, give `explain` --steps-per-epoch, or {}.", for_a_pass));
  } else if (stated.steps_per_epoch > 0 && !passes && replicas_of(run) > 1) {
    run.notes.push_back(
        fmt::format("To tell whether the devices train on the same samples, give `explain` {}.", for_a_pass));
  } else if (passes && run.copies == 1 && !epoch_is_one_pass(run)) {
    run.notes.push_back(fmt::format("An epoch of {} at a global batch of {} is {} passes over the data set.",
                                    counted(stated.steps_per_epoch, "step"), format_count(run.global_batch),
                                    format_figure(*passes)));
  }
  if (!schedule.epochs && !schedule.iterations && !unasked)
    run.notes.emplace_back("For the length of the whole training, give `explain` --epochs or --iterations.");
  if ((schedule.iterations || schedule.steps_per_epoch) && !schedule.seconds && !schedule.epoch_seconds)
    run.notes.emplace_back("The schedule has no time, since no step was measured.");
}

}  // namespace

void apply_schedule(const RunFacts& facts, Run& run) {
  check_figures(facts);
  count_copies(facts, run);
  if (const std::optional<double> step_ns = mean_step_ns(run); step_ns && run.global_batch > 0)
    run.samples_per_s = distinct_batch(run) / *step_ns * 1e9;
  if (facts.schedule == StatedSchedule{.steps_per_update = facts.schedule.steps_per_update}) return;
  run.schedule = work_out(facts.schedule, run);
  note_gaps(*run.schedule, facts.schedule_is_unasked, run);
}

void apply_baseline_schedule(StatedSchedule stated, Run& run, Run& baseline) {
  const StatedSchedule own = run.schedule.value_or(TrainingSchedule{}).stated;
  if (own == StatedSchedule{} && stated == own) return;
  stated.dataset_size = own.dataset_size;
  if (baseline.schedule) {  // Its own recording tells.
    const StatedSchedule& recorded = baseline.schedule->stated;
    const bool has_length = recorded.epochs > 0 || recorded.iterations > 0;
    if (stated == StatedSchedule{.dataset_size = own.dataset_size} &&
        (has_length || (own.epochs == 0 && own.iterations == 0)))
      return;
    if (stated.steps_per_epoch == 0) stated.steps_per_epoch = recorded.steps_per_epoch;
  }
  if (stated.epochs == 0 && stated.iterations == 0) {
    stated.epochs = own.epochs;
    stated.iterations = own.epochs > 0 ? 0 : own.iterations;
  }
  if (const std::optional<double> ratio = batch_ratio(run, baseline); ratio && baseline.global_batch == 0) {
    baseline.global_batch = std::llround(distinct_batch(run) / *ratio);
    baseline.batch_assumed = baseline.global_batch > 0;
  }
  if (stated.steps_per_epoch == 0 && own.steps_per_epoch > 0) {
    // A count that merely spells out one pass does not carry over to another batch.
    if (epoch_is_one_pass(run) && baseline.global_batch != run.global_batch) {
      run.notes.emplace_back(
          "An epoch is one pass over the data set, and is taken to be so for the baseline too; "
          "otherwise give --baseline-steps-per-epoch.");
    } else {
      stated.steps_per_epoch = own.steps_per_epoch;
    }
  }
  try {
    apply_schedule({.schedule = stated}, baseline);
  } catch (const InputError& error) {
    throw InputError(fmt::format("the baseline's schedule: {}", error.what()));
  }
}

int32_t replicas_of(const Run& run) {
  return run.devices == 0 && run.host_ns ? run.host_ns->ranks : run.devices;
}

std::optional<double> passes_per_epoch(const Run& run) {
  if (!run.schedule || run.global_batch == 0) return {};
  const StatedSchedule& stated = run.schedule->stated;
  if (stated.dataset_size == 0 || stated.steps_per_epoch == 0) return {};
  return static_cast<double>(stated.steps_per_epoch) * static_cast<double>(run.global_batch) /
         static_cast<double>(stated.dataset_size);
}

bool epoch_is_one_pass(const Run& run) {
  return !run.schedule || run.schedule->stated.steps_per_epoch == 0 ||
         makes_passes(run, run.schedule->stated, 1);
}

}  // namespace scalescope::reports
