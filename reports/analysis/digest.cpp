#include "reports/analysis/digest.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include <cmath>
#include <optional>
#include "reports/analysis/counters/counters.h"
#include "reports/analysis/findings.h"
#include "reports/analysis/ledger/host_only.h"
#include "reports/analysis/ledger/ledger.h"
#include "reports/analysis/ledger/provenance.h"
#include "reports/analysis/ledger/step_times.h"
#include "reports/analysis/remedies.h"
#include "reports/analysis/scaling/schedule.h"
#include "reports/model/damage.h"
#include "reports/model/phrases.h"
#include "support/error.h"
#include "support/resources/parallel.h"

namespace scalescope::reports {
namespace {

/// More unknown time than this is worth a word on how to explain it.
constexpr double noted_unknown_share = 0.05;
/// With no steps, fewer kernels than this may be a mere scrap of the job.
constexpr int64_t min_kernels_to_judge = 100;

DefectCounts defects_of(const Ledger& ledger) {
  DefectCounts defects = ledger.trace().defects();
  const auto at_least = [&](Defect defect, int64_t count) {
    int64_t& known = defects[static_cast<size_t>(defect)];
    known = std::max(known, count);
  };
  at_least(Defect::unmatched_collective, ledger.graph().unmatched_collectives());
  at_least(Defect::steps_not_marked, ledger.steps_marked() ? 0 : 1);
  at_least(Defect::missing_rank, ledger.trace().info().world_size - std::ssize(ledger.trace().ranks()));
  return defects;
}

LedgerRow with_memory(LedgerRow row, const Trace& trace) {
  const auto key = [](const Device& each) { return std::pair(each.rank, each.index); };
  const auto device = std::ranges::lower_bound(trace.devices(), std::pair(row.rank, row.device), {}, key);
  if (device != trace.devices().end() && key(*device) == std::pair(row.rank, row.device)) {
    row.peak_memory_bytes = std::max<int64_t>(device->peak_memory_bytes, 0);
    row.memory_bytes = std::max<int64_t>(device->memory_bytes, 0);
  }
  return row;
}

std::string_view how_to_annotate(std::string_view framework) {
  if (framework == "pytorch") return "torch.profiler.record_function";
  return framework == "tensorflow" ? "tf.profiler.experimental.Trace" : "a named range";
}

void note_unknown_time(const Ledger& ledger, Run& run) {
  // A Python function is name enough.
  const Portion in_frames = measure_segments(ledger, [&](const Segment& gap) {
    const bool framed = gap.blamed != no_id && ledger.trace().kind(gap.blamed) == SliceKind::frame;
    return gap.bucket == Bucket::unknown && framed ? gap.duration_ns() : 0;
  });
  const double share =
      (mean_ns_per_step(run)[Bucket::unknown] - in_frames.sum_ns() / static_cast<double>(run.ledger.size())) /
      run.step_ns->mean;
  if (share < noted_unknown_share) return;
  const Portion unknown = measure_segments(ledger, [&](const Segment& gap) {
    const bool named = gap.blamed != no_id && ledger.trace().kind(gap.blamed) != SliceKind::step;
    return gap.bucket == Bucket::unknown && named ? gap.duration_ns() : 0;
  });
  const bool placed = 2 * unknown.ns() > share * run.step_ns->mean;
  run.notes.push_back(fmt::format(
      "For {} of device time the host recorded nothing{}. Wrap that code in {}; name it 'input', 'summary' "
      "or 'checkpoint' if that is what it does.",
      percent(share), placed ? ", mostly inside " + unknown.top_names(ledger.trace()) : "",
      how_to_annotate(run.framework)));
}

/// A call of a tf.function is one range, whatever else its graph does beside the passes.
void note_phases_in_graphs(const Trace& trace, RunDigest& digest) {
  if (!trace.mentions(&Meaning::framework, Framework::tensorflow)) return;
  bool input = false;
  bool logging = false;
  for (SliceId slice = 0; slice < trace.slice_count(); ++slice) {
    if (trace.kind(slice) != SliceKind::range) continue;
    const Meaning& meaning = trace.meaning(slice);
    if (meaning.framework != Framework::tensorflow || meaning.pass == Pass::none) continue;
    input = input || meaning.loader != Loader::none;
    logging = logging || meaning.summary != SummaryPart::other;
  }
  if (!input && !logging) return;
  digest.thin_evidence = true;
  digest.run.notes.push_back(fmt::format(
      "The step's tf.function itself {}, and Python cannot tell that time from the model's. TensorFlow's own "
      "profile can: record one with tf.profiler.experimental.start, and give it to `scalescope explain`.",
      input && logging ? "draws its batches and writes summaries"
      : input          ? "draws its batches"
                       : "writes summaries"));
}

void note_missing_evidence(const Ledger& ledger, RunDigest& digest) {
  Run& run = digest.run;
  if (!ledger.steps_marked()) {
    // However it were cut into steps, a recording that is all compute would show no loss.
    if (mean_ns_per_step(run)[Bucket::compute] < (1 - min_finding_share) * run.step_ns->mean ||
        run.ledger.front().recorded.kernel < min_kernels_to_judge)
      digest.thin_evidence = true;
    run.notes.emplace_back(
        "No steps are marked, so the whole recording counts as one step, start-up included.");
  }
  for (size_t defect = 0; defect < defect_count; ++defect) {
    if (run.defects[defect] == 0 || !defect_infos[defect].hides_work) continue;
    digest.thin_evidence = true;
    run.notes.push_back(fmt::format("Idle time may be lost work: {}.", defect_infos[defect].meaning));
  }
  if (std::cmp_greater(run.devices, run.ledger.size())) {
    run.notes.push_back(fmt::format("The trace has {} of {}; the others are extrapolated from it.",
                                    run.ledger.size(), counted(run.devices, device_noun(run.source))));
  }
  if (count_of(run, Defect::collectives_not_traced) > 0) {
    digest.thin_evidence = true;
    run.notes.emplace_back(
        "No collective was recorded, so a rank's wait for another counts as compute or is unknown, and no "
        "gain is predicted. torch.profiler records them in any version of PyTorch.");
  }
  note_phases_in_graphs(ledger.trace(), digest);
  if (transfer_includes_waiting(ledger)) {
    run.notes.emplace_back(
        "Some ranks of a collective were not found, so transfer includes waiting for them.");
  }
  const auto steps_of = [](const LedgerRow& row) { return row.steps; };
  if (const auto [fewest, most] = std::ranges::minmax(run.ledger | std::views::transform(steps_of));
      fewest != most) {
    run.notes.push_back(fmt::format("The ranks recorded {} to {} steps.", fewest, most));
  }
}

void note_sharing(const Trace& trace, RunDigest& digest) {
  Run& run = digest.run;
  const auto note = [&](int64_t devices, const std::string& shared) {
    run.notes.push_back(fmt::format("{} share {}, so these timings show contention, not scaling.",
                                    counted(devices, "device"), shared));
  };
  if (run.source == Source::cpu && run.cores > 0 && run.devices > run.cores)
    note(run.devices, counted(run.cores, "core"));
  std::vector<std::string_view> uuids;
  for (const LedgerRow& row : run.ledger) {
    for (const Device& device : trace.devices()) {
      if (device.rank == row.rank && device.index == row.device && !device.uuid.empty())
        uuids.push_back(device.uuid);
    }
  }
  if (const std::set gpus(uuids.begin(), uuids.end()); gpus.size() < uuids.size()) {
    digest.thin_evidence = true;
    note(std::ssize(uuids), counted(std::ssize(gpus), "GPU"));
  }
}

/// What the collectives show of a way to divide the model, as a clause.
std::string evidence_for(Parallelism kind, const Topology& topology) {
  const auto whole = [](double count, std::string_view noun) { return counted(std::llround(count), noun); };
  switch (kind) {
    case Parallelism::sharded:
      return fmt::format("{} and {} a step{}", whole(topology.all_gathers, "all-gather"),
                         whole(topology.reduce_scatters, "reduce-scatter"),
                         topology.only_optimizer_sharded ? ", for the optimizer alone" : "");
    case Parallelism::tensor:
      if (topology.spread_all_reduces > 0)
        return whole(topology.spread_all_reduces, "all-reduce") +
               " a step, all through the compute and not beside it";
      return whole(topology.activation_exchanges, "exchange") + " of activations in each forward pass";
    case Parallelism::pipeline:
      return whole(topology.point_to_point_transfers, "point-to-point transfer") + " a step";
    case Parallelism::expert: return whole(topology.all_to_alls, "all-to-all") + " a step";
  }
  return "";
}

void note_parallelism(const Topology& topology, Run& run) {
  for (const Parallelism kind : topology.parallelism) {
    run.parallelism.push_back({kind, evidence_for(kind, topology)});
    run.notes.push_back(fmt::format("The collectives show {}: {}.", layout_title(kind, topology),
                                    run.parallelism.back().evidence));
  }
}

/// With only the ends of the steps in the trace, nothing is known of what the devices did in between.
void leave_unexplained(RunDigest& digest) {
  for (LedgerRow& row : digest.run.ledger) {
    row.buckets_ns = {};
    row.buckets_ns[Bucket::unknown] = row.total_ns;
    row.recorded = {};
  }
  digest.thin_evidence = true;
  digest.run.notes.emplace_back(
      "The probe was off, or another tool held it: steps were timed with CUDA events, and no cause can be "
      "named.");
}

/// The causes claim their time one after another, so the graph for the replays is made meanwhile.
void find_causes(const Ledger& ledger, const RunFacts& facts, RunDigest& digest) {
  Run& run = digest.run;
  // A replay cannot tell whom the ranks wait for if their collectives are missing.
  const bool replays = count_of(run, Defect::collectives_not_traced) == 0;
  std::optional<ReplayGraph> graph;
  run_in_parallel(
      [&] {
        digest.setup = read_setup(ledger);
        digest.setup.table_bytes = facts.table_bytes;
        note_parallelism(digest.setup.topology, run);
        digest.unclaimed_ns = detect_causes(ledger, digest.setup.topology, facts, run);
      },
      [&] {
        if (replays) graph.emplace(ledger);
      });
  if (graph) replay_findings(*graph, run);
}

}  // namespace

RunDigest digest_trace(const Trace& trace, const RunFacts& stated) {
  const RunFacts facts = with_recorded_facts(stated, trace.info());
  if (facts.global_batch < 0) {
    throw InputError(fmt::format("a batch has at least one sample, not {}", facts.global_batch));
  }
  if (has_only_counters(trace)) return {.run = explain_counters(trace, facts)};
  const Ledger ledger(trace, facts.devices);
  RunDigest digest{
      .run = {.source = trace.info().source,
              .framework = trace.info().framework,
              .devices = ledger.job_devices(),
              .cores = trace.info().cores,
              .global_batch = facts.global_batch > 0 ? facts.global_batch : trace.info().global_batch,
              .defects = defects_of(ledger)}};
  Run& run = digest.run;
  note_provenance(ledger, run);
  for (const DeviceLedger& device : ledger.devices()) {
    run.ledger.push_back(with_memory(device.totals, trace));
    run.steps = std::max(run.steps, device.totals.steps);
  }
  if (std::ranges::none_of(ledger.devices(), &DeviceLedger::worked)) {
    digest.thin_evidence = true;
    run.notes.emplace_back("The steps hold no device work: no GPU ran, or the profiler did not record it.");
    account_for_host(ledger, run);
    apply_schedule(facts, run);
    return digest;
  }

  run.step_ns = measure_steps(ledger);
  apply_schedule(facts, run);
  if (count_of(run, Defect::work_not_traced) > 0) {
    leave_unexplained(digest);
    note_sharing(trace, digest);
    return digest;
  }
  run.sketch = sketch_typical_step(ledger);
  if (is_damaged(run)) {
    run.notes.emplace_back(
        "Lost or misplaced work looks like an idle device, so the times shown cannot be trusted. Record the "
        "job again, or use its framework's own profiler.");
    return digest;
  }
  find_causes(ledger, facts, digest);
  note_missing_evidence(ledger, digest);
  note_sharing(trace, digest);
  note_unknown_time(ledger, run);
  return digest;
}

}  // namespace scalescope::reports
