#include <fmt/format.h>

#include <algorithm>

#include "reports/analysis/causes/causes.h"
#include "reports/analysis/causes/shared/memory.h"
#include "reports/analysis/causes/shared/removal.h"
#include "reports/model/phrases.h"
#include "support/text/text.h"

namespace scalescope::reports {
namespace {

/// A table's update may bear the optimizer's name alone, but its lookup never does.
bool host_holds_table(const Ledger& ledger) {
  return any_segment(ledger, [&](const Segment& each) {
    return each.role == Role::parameters && each.blamed != no_id &&
           ledger.trace().meaning(each.blamed).has(Topic::table);
  });
}

Finding detect_host_parameters(Charge& charge) {
  const Trace& trace = charge.trace();
  const Portion tasks = charge.take_gaps_in(Role::parameters);
  if (!tasks) return {};
  Finding finding = charge.open_finding();
  cite(finding, tasks, "On the host: {}, for {} a step with the device idle.", tasks.top_names(trace),
       tasks.figure("idle_ns"));
  const Portion kernels = measure_segments(charge.ledger(), [](const Segment& each) {
    return each.bucket == Bucket::compute ? each.duration_ns() : 0;
  });
  cite(finding, kernels, "On the device: {} of kernels, led by {}.", kernels.figure("kernel_ns"),
       kernels.top_names(trace));

  // Parameters that really live on the host cross the link both ways; a stray operator proves nothing.
  const LedgerRow& first = charge.ledger().devices().front().totals;
  if (tasks.ns() >= min_finding_share / 2 * ns_per_step(first).sum()) {
    const Portion copies = charge.take_all([&](const Segment& segment) {
      return is_host_copy(trace, segment) && charge.ledger().issuing_phase(segment.work) != Role::input;
    });
    cite(finding, copies, "Copies between the two take {}.", copies.figure("copy_ns"));
  }
  charge.take_waits_behind(finding);
  finding.remedy.variant = host_holds_table(charge.ledger()) ? "embedding" : "all-parameters";
  return finding;
}

bool remove_host_parameters(Edit& edit, std::span<const size_t> /*culprits*/) {
  const Ledger& ledger = edit.graph().ledger();
  remove_role(edit, Role::parameters);
  edit.scale_work(
      [&](SliceId work) {
        return crosses_to_host(ledger.trace(), work) && ledger.issuing_phase(work) == Role::none;
      },
      0);
  return true;
}

std::string room_sentence(const Run& run, std::string_view what) {
  const std::optional<double> room = spare_bytes(run);
  if (!room) return fmt::format("Device memory is unknown, so check first that {} fits.", what);
  return fmt::format("Each device has {} to spare for {}.", format_bytes(*room), what);
}

/// Only a table that is known to fit is moved.
void advise_on_moving(const AdviceContext& context, Advice& advice) {
  const auto table = static_cast<double>(context.setup.table_bytes);
  const std::optional<double> room = spare_bytes(context.run);
  if (!room || table == 0) {
    advice.withheld = room ? fmt::format(
                                 "moving the table, since its size is unknown (`explain --table-mb`). Each "
                                 "device has {} to spare.",
                                 format_bytes(*room))
                           : "moving the table to the devices, since their memory is unknown.";
  } else if (table <= *room) {
    advice.variant = "embedding-fits";
    advice.change += fmt::format(" Or move the table: its {} fit in the {} that a device has to spare.",
                                 format_bytes(table), format_bytes(*room));
    advice.pytorch += "\ntable.to(device)  # or this, before it is wrapped or has an optimizer";
    advice.tensorflow +=
        "\nwith tf.device(\"/GPU:0\"):  # or this, where the table is first made\n"
        "    table = keras.layers.Embedding(rows, width)\n    table.build()";
    advice.engine += " --set embedding=device";
  } else if (table <= *room * context.run.devices) {
    advice.variant = "embedding-fits-sharded";
    advice.change += fmt::format(
        " Or shard the table by rows: its {} fit in no one device's spare {}, but over {} they do.",
        format_bytes(table), format_bytes(*room), context.run.devices);
    advice.engine += " --set embedding=sharded";
  } else {
    advice.withheld = fmt::format("moving the table, since its {} do not fit in the {} to spare on {}.",
                                  format_bytes(table), format_bytes(*room * context.run.devices),
                                  counted(context.run.devices, device_noun(context.run.source)));
  }
}

Advice host_parameters_advice(const AdviceContext& context) {
  if (context.finding.remedy.variant != "embedding") {
    return {
        .variant = "all-parameters",
        .change = "Keep the parameters on the devices and update them there. " +
                  room_sentence(context.run, "the optimizer's state"),
        .pytorch =
            "model.to(device)  # before the optimizer is made; no offloading to the CPU\n"
            "optimizer = torch.optim.AdamW(model.parameters(), lr=rate)",
        .tensorflow = std::string(mirrored_fit) + "  # no CentralStorageStrategy, no tf.device(\"/CPU:0\")",
        .engine = "--set aggregation=allreduce",
        .price = "The optimizer's state on every device: for Adam, twice the parameters' size."};
  }
  Advice advice{
      .variant = "embedding",
      .change = "Update only the rows of the table that a step used.",
      .pytorch =
          "table = torch.nn.Embedding(rows, width, sparse=True)  # leave it out of the other optimizer\n"
          "table_optimizer = torch.optim.SparseAdam(table.parameters(), lr=rate)",
      .tensorflow =
          "table_optimizer = keras.optimizers.SGD(rate)  # Adam and momentum rewrite every row\n"
          "table_optimizer.apply_gradients([(table_gradient, table.embeddings)])",
      .engine = "--set optimizer=lazy-adam",
      .price = "Lazy Adam and SGD are not Adam's arithmetic: a row that a step did not use no longer moves."};
  if (context.run.devices > 1) {
    advice.pytorch +=
        "\ngloo = torch.distributed.new_group(backend=\"gloo\")  # NCCL cannot all-reduce sparse gradients\n"
        "shared = torch.nn.parallel.DistributedDataParallel(table, process_group=gloo)  # call this";
  }
  advise_on_moving(context, advice);
  return advice;
}

std::optional<WithheldAdvice> withhold_for_offloading(const AdviceContext& /*context*/, const Advice& advice,
                                                      Parallelism kind) {
  if (kind != Parallelism::sharded || advice.variant != "all-parameters") return {};
  return WithheldAdvice{"replicating the parameters",
                        "Offloading trades time for memory: turn it off if the shards fit."};
}

}  // namespace

constinit const Cause causes::host_parameters{
    .name = "host-parameters",
    .title = "The CPU looks up or updates the weights",
    .detect = detect_host_parameters,
    .remove = remove_host_parameters,
    .advise = host_parameters_advice,
    .withhold = withhold_for_offloading,
};

}  // namespace scalescope::reports
