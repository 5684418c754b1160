#include "tests/diagnosis/diagnose.h"

#include <algorithm>
#include <utility>

#include "reports/explain.h"
#include "scenarios/schedule.h"
#include "scenarios/workload.h"
#include "trace/builder.h"

namespace scalescope::test {
namespace {

/// Step marks, operators, calls and kernels stay, as any profiler records them.
Trace without_ranges(const Trace& trace) {
  TraceBuilder builder;
  builder.info() = trace.info();
  builder.info().framework.clear();
  for (const Rank& rank : trace.ranks()) builder.add_rank(rank);
  for (const Device& device : trace.devices()) builder.add_device(device);
  std::vector<NameId> names;
  for (const std::string& name : trace.names()) names.push_back(builder.intern(name));
  std::vector<TrackId> tracks;
  for (const Track& track : trace.tracks()) tracks.push_back(builder.add_track(track));
  std::vector<SliceId> ids(trace.slice_count(), no_id);
  for (SliceId slice = 0; slice < trace.slice_count(); ++slice) {
    SliceRecord record = trace.record(slice);
    if (record.kind == SliceKind::range) continue;
    SliceDetail detail = trace.detail(slice);
    record.track = tracks[record.track];
    record.name = names[record.name];
    if (detail.group != no_id) detail.group = names[detail.group];
    ids[slice] = builder.add_slice(record, detail);
  }
  for (const Edge& edge : trace.edges()) builder.add_edge({ids[edge.from], ids[edge.to], edge.kind});
  return std::move(builder).finish();
}

reports::RunDigest digest_of(const SimulatedJob& job, const Trace& trace) {
  return reports::digest_trace(
      trace, scenarios::facts_of(job.settings, scenarios::make_job(job.settings, job.devices), 0));
}

bool blames_rightly(const PlantedFault& fault, const reports::Finding& finding, const reports::Run& run) {
  if (finding.cause != fault.cause) return false;
  return fault.culprits.empty() ? finding.culprits.size() == run.ledger.size()
                                : finding.culprits == fault.culprits;
}

}  // namespace

Diagnoses diagnose(const PlantedJob& planted) {
  // Every job comes with a run at twice its batch, as `small-batch` needs and must not be fooled by.
  SimulatedJob larger = planted.job;
  larger.settings.set("batch_per_device", 2 * larger.settings.batch());
  const reports::SweepPoint sibling{.label = {.name = "larger"},
                                    .repeats = {digest_of(larger, simulate_job(larger))}};
  const auto explained = [&](const Trace& trace) {
    const std::vector<reports::SweepPoint> points{
        {.label = {.name = "job"}, .siblings = {1}, .repeats = {digest_of(planted.job, trace)}}, sibling};
    return reports::explain_sweep(points).runs.front();
  };
  const Trace trace = simulate_job(planted.job);
  return {explained(trace), explained(without_ranges(trace))};
}

bool is_right(const PlantedJob& planted, const reports::Run& run) {
  if (planted.faults.empty() || run.findings.empty()) return planted.faults.empty() && run.findings.empty();
  return std::ranges::any_of(planted.faults, [&](const PlantedFault& fault) {
    return 2 * fault.cost > planted.faults.front().cost && blames_rightly(fault, run.findings.front(), run);
  });
}

}  // namespace scalescope::test
