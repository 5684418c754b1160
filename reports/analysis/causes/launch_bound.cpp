#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "reports/analysis/causes/causes.h"
#include "reports/analysis/causes/shared/removal.h"
#include "support/resources/bulk.h"
#include "support/statistics.h"
#include "support/text/text.h"

namespace scalescope::reports {
namespace {

/// Unprofiled, an operator that only makes a view or an empty tensor takes a microsecond or two.
constexpr double inflated_operator_ns = 10'000;

/// The median duration of the slices that fit; 0 if none does.
template <class Fits>
double median_duration_ns(const Trace& trace, const Fits& fits) {
  BulkVector<double> durations_ns;
  for (SliceId slice = 0; slice < trace.slice_count(); ++slice) {
    if (fits(slice)) durations_ns.push_back(static_cast<double>(trace.duration_ns(slice)));
  }
  return durations_ns.empty() ? 0 : median(std::move(durations_ns));
}

void warn_of_profiler_overhead(double ns, Finding& finding) {
  if (ns < inflated_operator_ns) return;
  say(finding, "Even trivial operators take {}, so much of this may be profiler overhead.",
      Figure("trivial_operator_ns", ns));
}

/// The nodes of a graph are one launch.
void count_launches(const Ledger& ledger, Finding& finding) {
  const Trace& trace = ledger.trace();
  std::set<SliceId> graphs;
  const double launches = sum_per_step(ledger, [&](SliceId work) {
    const SliceId call = trace.launch(work);
    return call == no_id || trace.meaning(call).effect != CallEffect::launches_graph ||
           graphs.insert(call).second;
  });
  record(finding, {"launches", std::round(launches)});
  if (const double reads = reads_per_step(ledger); reads > max_metric_reads) {
    record(finding, {"reads", reads});
    finding.remedy.variant = "reads-first";
  }
  if (trace.mentions(&Meaning::effect, CallEffect::launches_graph)) finding.remedy.variant = "graph-in-use";
}

Finding detect_launch_bound(Charge& charge) {
  const Trace& trace = charge.trace();
  if (trace.info().threads_are_devices) return {};  // A thread that computes itself launches nothing.
  const Portion idle =
      charge.take_all([&](const Segment& gap) { return waits_for_launch(charge.ledger(), gap); });
  if (!idle) return {};
  Finding finding = charge.open_finding();
  double kernel_ns = 0;
  double trivial_ns = 0;
  run_in_parallel(
      [&] {
        trivial_ns = median_duration_ns(
            trace, [&](SliceId slice) { return trace.meaning(slice).has(Topic::trivial); });
      },
      [&] {
        kernel_ns =
            median_duration_ns(trace, [&](SliceId slice) { return trace.kind(slice) == SliceKind::kernel; });
      },
      [&] { count_launches(charge.ledger(), finding); });
  const Figure launches("launches", figure_of(finding, "launches"));
  cite(finding, idle, "The device idles {} a step while the host makes {} {}{}.", idle.figure("idle_ns"),
       launches, launches.value == 1 ? "launch" : "launches",
       kernel_ns > 0 ? worded(finding, "; the median kernel takes {}", Figure("median_kernel_ns", kernel_ns))
                     : "");
  // Other profilers record every operator or call, which can double the host's time.
  if (trace.info().source == Source::import && charge.facts().unprofiled_step_ns == 0) {
    finding.alternatives.emplace_back(causes::profiler_overhead.name);
    warn_of_profiler_overhead(trivial_ns, finding);
  }
  charge.take_waits_behind(finding);
  return finding;
}

bool remove_launches(Edit& edit, std::span<const size_t> /*culprits*/) {
  edit.scale_latency(0);
  scale_launching(edit, 0);
  return true;
}

Advice launch_bound_advice(const AdviceContext& context) {
  const int64_t launches = std::llround(figure_of(context.finding, "launches"));
  const std::vector<LedgerRow>& rows = context.run.ledger;
  const auto driven = std::ranges::count_if(rows, [&](const LedgerRow& row) {
    return row.rank == rows.front().rank && row.buckets_ns[Bucket::compute] > 0;
  });
  if (driven > 1 && context.run.framework != "tensorflow" && context.run.framework != "jax") {
    return with_process_per_gpu(
        context,
        {.variant = "process-per-device",
         .change = fmt::format(
             "One process issues the work of {} devices. Give each device a process of its own.", driven),
         .tensorflow = "model.compile(optimizer, loss_function, jit_compile=True)  # fewer launches for each",
         .engine = "--set aggregation=allreduce",
         .price = "The optimizer's state on every device, and the update repeated on each."});
  }
  if (context.finding.remedy.variant == "graph-in-use") {
    return {.variant = "graph-in-use",
            .change =
                "The job already replays a graph. Move the work that is launched outside it into it, such as "
                "the copies of its inputs, or replay several steps at once.",
            .price = "All that a graph holds needs fixed shapes and addresses."};
  }
  if (context.finding.remedy.variant == "reads-first") {
    return {
        .variant = "reads-first",
        .change = fmt::format("Remove the {} reads from the device in each step, so that the host can run "
                              "ahead, and fuse small kernels.",
                              format_count(std::llround(figure_of(context.finding, "reads")))),
        .pytorch = "torch.cuda.set_sync_debug_mode(\"warn\")  # for a step: it names each line that blocks",
        .price = "Sizes that depend on the data need a fixed bound.",
        .withheld = "capturing a graph, which cannot hold a read from the device."};
  }
  Advice advice{
      .variant = "capture",
      .change = fmt::format(
          "Capture the step as a graph, so that a few launches replace {}, and fuse small kernels.",
          launches > 1 ? fmt::format("its {}", launches) : "many"),
      .pytorch = "model = torch.compile(model, mode=\"reduce-overhead\")",
      .tensorflow =
          "model.compile(optimizer, loss_function, steps_per_execution=32)\n"
          "gradients_of = tf.function(gradients_of, jit_compile=True)  # in a loop of your own",
      .engine = "--set graph=true",
      .trainer =
          "args = TrainingArguments(folder, torch_compile=True, torch_compile_mode=\"reduce-overhead\")",
      .accelerate = "accelerator = accelerate.Accelerator(dynamo_backend=\"inductor\")",
      .price = "A slower start. A graph needs fixed shapes, and keeps its own memory."};
  if (!context.setup.forward_only)
    advice.pytorch +=
        "\noptimizer = torch.optim.AdamW(model.parameters(), lr=rate, fused=True)  # or Adam, SGD";
  // Under a strategy, Keras 3 fails with steps_per_execution, and XLA with the replicas' variables.
  if (context.run.devices > 1) {
    advice.tensorflow =
        "@tf.function  # in a loop of your own: one call for 32 steps\n"
        "def several_steps(batches):\n"
        "    for _ in tf.range(32):\n"
        "        strategy.run(train_step, args=(next(batches),))";
  }
  return advice;
}

}  // namespace

constinit const Cause causes::launch_bound{
    .name = "launch-bound",
    .title = "The host cannot issue work fast enough",
    .detect = detect_launch_bound,
    .remove = remove_launches,
    .advise = launch_bound_advice,
};

}  // namespace scalescope::reports
