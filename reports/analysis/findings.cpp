#include "reports/analysis/findings.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "reports/analysis/causes/shared/locate.h"
#include "reports/analysis/causes/shared/removal.h"
#include "reports/analysis/replay/replay.h"
#include "support/resources/bulk.h"
#include "support/resources/parallel.h"
#include "support/statistics.h"

namespace scalescope::reports {
namespace {

Unclaimed all_time_of(const Ledger& ledger) {
  return map_in_parallel(ledger.devices().size(), [&](size_t device) {
    const std::span<const Segment> segments = ledger.devices()[device].segments;
    const LastingBulk lasting;
    BulkVector<int64_t> left_ns(segments.size());
    std::ranges::transform(segments, left_ns.begin(), &Segment::duration_ns);
    return left_ns;
  });
}

PerBucket<double> mean_unclaimed_ns(const Ledger& ledger, const Unclaimed& unclaimed) {
  Run rest;
  rest.ledger = map_in_parallel(unclaimed.size(), [&](size_t device) {
    const DeviceLedger& all = ledger.devices()[device];
    LedgerRow row{.steps = all.totals.steps};
    for (size_t index = 0; index < all.segments.size(); ++index)
      row.buckets_ns[all.segments[index].bucket] += unclaimed[device][index];
    return row;
  });
  return mean_ns_per_step(rest);
}

void add_finding(Run& run, const Cause& cause, Finding finding) {
  finding.cause = cause.name;
  finding.title = plain_title(finding);
  run.findings.push_back(std::move(finding));
}

/// False, with nothing changed, where the fix is another job, with other kernels.
bool remove_finding(Edit& edit, const Finding& finding) {
  const Cause* cause = find_cause(finding.cause);
  return cause != nullptr && cause->remove != nullptr && cause->remove(edit, finding.culprits);
}

double recorded_step_ns(const Ledger& ledger) {
  std::vector<double> steps_ns;
  for (const DeviceLedger& device : ledger.devices()) {
    if (device.worked()) steps_ns.push_back(ns_per_step(device.totals).sum());
  }
  return mean(steps_ns);
}

double most_unknown_share(const Run& run) {
  double share = 0;
  for (const LedgerRow& row : run.ledger)
    share = std::max(share, ns_per_step(row)[Bucket::unknown] / ns_per_step(row).sum());
  return share;
}

/// Taking a cost out slows nothing. A replay that says so has moved the bounds of the steps, and cannot tell.
std::optional<double> as_ceiling(double speedup) {
  constexpr double rounding = 0.001;
  return speedup < 1 - rounding ? std::nullopt : std::optional(std::max(speedup, 1.0));
}

}  // namespace

PerBucket<double> detect_causes(const Ledger& ledger, const Topology& topology, const RunFacts& facts,
                                Run& run) {
  Unclaimed unclaimed = all_time_of(ledger);
  for (const Cause* cause : all_causes) {
    if (cause->detect == nullptr) continue;
    Charge charge(ledger, topology, facts, unclaimed);
    Finding finding = cause->detect(charge);
    if (charge.empty() && (cause->compare == nullptr || finding.evidence.empty())) continue;
    set_cost(finding, run, charge.mean_ns_per_step());
    allow_for_late_rank(finding, charge.mean_ns_per_step(), charge.maybe_waiting_ns());
    if (finding.share >= min_finding_share) {
      run_in_parallel([&] { finding.steps = costly_steps(charge); },
                      [&] { finding.where = costly_functions(charge); });
    }
    add_finding(run, *cause, std::move(finding));
  }
  return mean_unclaimed_ns(ledger, unclaimed);
}

void replay_findings(const ReplayGraph& graph, Run& run) {
  // Taking out what may be a wait for a late rank would promise a gain that no faster transfer gives.
  const auto has_ceiling = [](const Finding& each) {
    return each.share >= min_finding_share && !depends_on_unseen_ranks(each);
  };
  if (std::ranges::none_of(run.findings, has_ceiling)) return;

  const Ledger& ledger = graph.ledger();
  // What is left of a profiled run is judged against the step that the job really has.
  const auto overhead = std::ranges::find(run.findings, causes::profiler_overhead.name, &Finding::cause);
  const bool profiled = overhead != run.findings.end() && has_ceiling(*overhead);
  const Edit unprofiled =
      profiled ? with_launches_for_step(graph, figure_of(*overhead, "unprofiled_step_ns")) : Edit(graph);
  // Without marks, a replay ends each device's one step with its own work, and the ledger does not.
  const std::optional<double> before_ns =
      ledger.steps_marked() && !profiled ? recorded_step_ns(ledger) : predict_step_ns(unprofiled);
  if (!before_ns) return;
  const auto speedup = [&](const Edit& edit) -> std::optional<double> {
    const std::optional<double> after_ns = predict_step_ns(edit);
    return after_ns ? as_ceiling(*before_ns / *after_ns) : std::nullopt;
  };
  std::vector<std::optional<Edit>> edits(run.findings.size());
  for_each_in_parallel(edits.size(), [&](size_t index) {
    const Finding& finding = run.findings[index];
    if (has_ceiling(finding) && !remove_finding(edits[index].emplace(unprofiled), finding))
      edits[index].reset();
  });
  std::vector<const Finding*> removed;
  for (size_t index = 0; index < edits.size(); ++index) {
    if (edits[index]) removed.push_back(&run.findings[index]);
  }
  if (removed.empty()) return;

  const double unknown_share = most_unknown_share(run);
  const auto replay_without_one = [&](size_t index) {
    if (!edits[index]) return;
    Finding& finding = run.findings[index];
    finding.speedup_if_removed = speedup(*edits[index]);
    edits[index].reset();
    // The replay takes unrecorded time for work. If that hides a gain, it may as well have been a wait.
    const bool must_gain = find_cause(finding.cause)->must_gain || unknown_share > finding.share;
    if (must_gain && finding.speedup_if_removed < 1 + finding.share / 10) finding.speedup_if_removed.reset();
  };
  std::optional<double>& together = run.speedup_if_all_removed;
  const auto replay_without_all = [&] {
    if (removed.size() == 1) return;
    Edit all = unprofiled;
    for (const Finding* finding : removed) remove_finding(all, *finding);
    together = speedup(all);
  };
  for_each_in_parallel(edits.size() + 1, [&](size_t index) {
    index == 0 ? replay_without_all() : replay_without_one(index - 1);
  });
  if (removed.size() == 1) together = removed.front()->speedup_if_removed;
  // Whoever may remove all causes may also remove just one.
  for (const Finding* finding : removed) {
    if (together) together = std::max(together, finding->speedup_if_removed);
  }
}

void settle_findings(RunAmongOthers job) {
  Run& run = job.run;
  for (const Cause* cause : all_causes) {
    if (cause->compare == nullptr) continue;
    if (std::optional<Finding> finding = cause->compare(job, take_finding(run, cause->name)))
      add_finding(run, *cause, std::move(*finding));
  }
  std::erase_if(run.findings, [](const Finding& each) {
    return each.share < min_finding_share && !find_cause(each.cause)->always_raised;
  });
  std::ranges::stable_sort(run.findings, std::greater(), &Finding::lost_ns_per_step);
  if (std::ranges::none_of(run.findings,
                           [](const Finding& each) { return each.speedup_if_removed.has_value(); }))
    run.speedup_if_all_removed.reset();
}

std::optional<Trace> timeline_without(const Ledger& ledger, const Finding& finding) {
  const ReplayGraph graph(ledger);
  Edit edit(graph);
  if (!remove_finding(edit, finding)) return {};
  const std::optional<Replay> replay = Replay::of(edit);
  return replay ? std::optional(replay->timeline()) : std::nullopt;
}

}  // namespace scalescope::reports
