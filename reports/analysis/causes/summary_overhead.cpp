#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "reports/analysis/causes/causes.h"
#include "reports/analysis/causes/shared/removal.h"

namespace scalescope::reports {
namespace {

int64_t steps_per_summary(const Ledger& ledger) {
  std::set<uint32_t> steps;
  for (const DeviceLedger& device : ledger.devices()) {
    for (const Segment& segment : device.segments) {
      if (segment.role == Role::summary) steps.insert(segment.step);
    }
  }
  return steps.empty() ? 1 : std::max<int64_t>(ledger.devices().front().totals.steps / std::ssize(steps), 1);
}

Finding detect_summary_overhead(Charge& charge) {
  if (!charge.trace().mentions(&Meaning::role, Role::summary)) return {};
  const auto in_summary = [&](const Segment& segment) {
    return in_phase(charge.ledger(), segment, Role::summary);
  };
  const auto part_of = [&](const Segment& segment) {
    const SliceId slice = segment.idle() ? segment.blamed : segment.work;
    return slice == no_id ? SummaryPart::other : charge.trace().meaning(slice).summary;
  };
  const auto take_part = [&](SummaryPart part) {
    return charge.take_all([&](const Segment& each) { return in_summary(each) && part_of(each) == part; });
  };
  const auto take_bucket = [&](Bucket bucket) {
    return charge.take_all([&](const Segment& each) { return each.bucket == bucket && in_summary(each); });
  };
  const Portion binning = take_part(SummaryPart::binning);
  const Portion writing = take_part(SummaryPart::writing);
  const Portion reductions = take_bucket(Bucket::compute);
  const Portion copies = take_bucket(Bucket::copy);
  const Portion rest = charge.take_all(in_summary);
  if (charge.empty()) return {};

  Finding finding = charge.open_phase_finding();
  cite(finding, reductions, "Reductions on the device take {} a step.", reductions.figure("reduction_ns"));
  cite(finding, copies, "Copies to the host take {}.", copies.figure("copy_ns"));
  cite(finding, binning, "Binning histograms takes {}.", binning.figure("binning_ns"));
  cite(finding, writing, "Writing takes {}.", writing.figure("writing_ns"));
  cite(finding, rest, "Other logging work leaves the device idle for {}.", rest.figure("idle_ns"));
  charge.take_waits_behind(finding);
  record(finding, {"steps_per_summary", steps_per_summary(charge.ledger())});
  finding.remedy.variant = charge.trace().mentions(Topic::histogram) ? "histograms" : "scalars";
  return finding;
}

bool remove_summary_overhead(Edit& edit, std::span<const size_t> /*culprits*/) {
  remove_role(edit, Role::summary);
  edit.scale_work([&](SliceId work) { return edit.graph().ledger().issuing_phase(work) == Role::summary; },
                  0);
  return true;
}

Advice summary_overhead_advice(const AdviceContext& context) {
  const int64_t every =
      rarer_by(context) * std::max<int64_t>(std::llround(figure_of(context.finding, "steps_per_summary")), 1);
  const bool histograms = context.finding.remedy.variant == "histograms";
  return {
      .variant = histograms ? "histograms" : "scalars",
      .change = fmt::format("Log every {} steps, which leaves under 1% of the time to logging{}.", every,
                            histograms ? "; or keep the scalars and drop the histograms" : ""),
      .pytorch = fmt::format("if step % {} == 0:\n"
                             "    writer.add_scalar(\"loss\", loss.item(), step){}",
                             every,
                             histograms ? "\n    for name, weights in model.named_parameters():\n"
                                          "        writer.add_histogram(name, weights, step)"
                                        : ""),
      .tensorflow =
          fmt::format("with writer.as_default(), tf.summary.record_if(step % {0} == 0):\n"
                      "    tf.summary.scalar(\"loss\", loss, step=step)\n"
                      "board = keras.callbacks.TensorBoard(update_freq={0}, histogram_freq=0)  # for fit",
                      every),
      .engine = fmt::format("--set summary_every={}{} --set background_summaries=true", every,
                            histograms ? " --set histograms=device" : ""),
      .trainer = histograms ? "" : fmt::format("args = TrainingArguments(folder, logging_steps={})", every),
      .lightning = histograms ? "" : fmt::format("trainer = lightning.Trainer(log_every_n_steps={})", every),
      .price = "Coarser curves: a spike between two logged steps goes unseen."};
}

}  // namespace

constinit const Cause causes::summary_overhead{
    .name = "summary-overhead",
    .title = "Logging holds up training",
    .detect = detect_summary_overhead,
    .remove = remove_summary_overhead,
    .advise = summary_overhead_advice,
};

}  // namespace scalescope::reports
