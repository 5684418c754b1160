#include <fmt/format.h>

#include "reports/analysis/causes/causes.h"
#include "reports/analysis/scaling/schedule.h"
#include "reports/model/phrases.h"

namespace scalescope::reports {
namespace {

/// Repeated samples take their compute before `small-batch` can: a larger batch would only repeat more of
/// them.
std::optional<Finding> find_repeated_samples(RunAmongOthers& job, const Finding& /*detected*/) {
  const Run& run = job.run;
  if (run.copies <= 1) return {};
  const double repeated_share = 1 - 1 / run.copies;
  const double repeated_ns = job.unclaimed_ns[Bucket::compute] * repeated_share;
  job.unclaimed_ns[Bucket::compute] -= repeated_ns;
  Finding finding;
  charge_every_device(finding, run, repeated_ns);
  if (const std::optional<double> passes = passes_per_epoch(run); passes && !epoch_is_one_pass(run)) {
    const StatedSchedule& stated = run.schedule->stated;
    say(finding,
        "An epoch of {} at a global batch of {} goes through the {} {} times: each {} walks the whole set.",
        Figure("steps_per_epoch", stated.steps_per_epoch, "step"), Figure("global_batch", run.global_batch),
        Figure("dataset_samples", stated.dataset_size, "sample"), Figure("passes_per_epoch", *passes),
        device_noun(run.source));
  } else {
    say(finding, "A step processes {}, of which only {} are distinct.",
        Figure("global_batch", run.global_batch, "sample"), Figure("distinct_samples", distinct_batch(run)));
  }
  say(finding, "So {} of the work repeats what another {} does, and the throughput counts each sample once.",
      Figure("repeated_share", repeated_share), device_noun(run.source));
  return finding;
}

Advice duplicated_data_advice(const AdviceContext& context) {
  return {
      .variant = "unsharded",
      .change =
          fmt::format("Give each device its own part of the data, so that an epoch takes {} of the steps.",
                      percent(1 / context.run.copies)),
      .pytorch = fmt::format("sampler = torch.utils.data.DistributedSampler(dataset)\n"
                             "loader = torch.utils.data.DataLoader(dataset, batch_size={}, sampler=sampler)\n"
                             "sampler.set_epoch(epoch)  # at the start of each epoch",
                             context.loader_batch()),
      .tensorflow = fmt::format("dataset = dataset.batch({} * strategy.num_replicas_in_sync)\n"
                                "for batch in strategy.experimental_distribute_dataset(dataset):\n"
                                "    distributed_step(batch)",
                                grown(context.batch_per_device(), 1)),
      .engine = "--set data_sharding=sharded",
      .lightning = "trainer = lightning.Trainer(use_distributed_sampler=True)",
      .accelerate = "loader = accelerator.prepare(loader)",
      .price = fmt::format("An epoch makes {} times fewer updates, so the learning rate may need tuning.",
                           format_figure(context.run.copies))};
}

std::optional<WithheldAdvice> withhold_sharding(const AdviceContext& /*context*/, const Advice& /*advice*/,
                                                Parallelism kind) {
  if (!shares_samples(kind)) return {};
  return WithheldAdvice{"sharding the data over all devices",
                        "The devices of one replica share its samples by design: check that the global batch "
                        "counts each replica once."};
}

}  // namespace

constinit const Cause causes::duplicated_data{
    .name = "duplicated-data",
    .title = "The devices train on the same samples",
    .compare = find_repeated_samples,
    .advise = duplicated_data_advice,
    .withhold = withhold_sharding,
    .always_raised = true,
};

}  // namespace scalescope::reports
