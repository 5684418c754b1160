#include "reports/analysis/ledger/step_times.h"

#include <algorithm>
#include <cmath>

#include "support/resources/parallel.h"
#include "support/statistics.h"

namespace scalescope::reports {

/// A column shows the bucket that is owed the most time so far. Showing the one that fills most of it
/// would hide short kernels between longer gaps altogether.
SketchRow sketch_row(const DeviceLedger& device, int64_t start_ns, int64_t end_ns, int64_t columns) {
  const auto edge_ns = [&](int64_t column) {
    const int64_t length_ns = end_ns - start_ns;
    return start_ns + length_ns / columns * column + length_ns % columns * column / columns;
  };
  SketchRow row;
  PerBucket<int64_t> owed_ns;
  for (int64_t column = 0; column < columns; ++column) {
    PerBucket<int64_t> here_ns;
    for (size_t index = device.segment_at(edge_ns(column)); index < device.segments.size(); ++index) {
      const Segment& segment = device.segments[index];
      if (segment.start_ns >= edge_ns(column + 1)) break;
      here_ns[segment.bucket] +=
          std::min(segment.end_ns, edge_ns(column + 1)) - std::max(segment.start_ns, edge_ns(column));
    }
    std::optional<Bucket> shown;
    for (const Bucket bucket : all_buckets) {
      owed_ns[bucket] += here_ns[bucket];
      if (here_ns[bucket] > 0 && (!shown || owed_ns[bucket] > owed_ns[*shown])) shown = bucket;
    }
    if (shown) owed_ns[*shown] -= here_ns.sum();
    row.push_back(shown);
  }
  return row;
}

StepTimes measure_steps(const Ledger& ledger) {
  StepTimes times;
  std::vector<double> step_ns;
  std::vector<double> devices;  // Ranks may have recorded different numbers of steps.
  for (const DeviceLedger& device : ledger.devices()) {
    const auto steps = static_cast<size_t>(device.totals.steps);
    step_ns.resize(std::max(step_ns.size(), steps));
    devices.resize(step_ns.size());
    for (size_t step = 0; step < steps; ++step) {
      ++devices[step];
      step_ns[step] += static_cast<double>(device.step_bounds_ns[step + 1] - device.step_bounds_ns[step]);
    }
    times.mean += static_cast<double>(device.totals.total_ns) / static_cast<double>(steps);
  }
  times.mean /= static_cast<double>(ledger.devices().size());
  for (size_t step = 0; step < step_ns.size(); ++step) {
    step_ns[step] /= devices[step];
    times.samples.push_back(std::llround(step_ns[step]));
  }
  times.median = median(step_ns);
  // Simulated steps differ only by design, so their spread is no uncertainty.
  times.ci95 = ledger.trace().info().source == Source::sim
                   ? Interval{times.mean, times.mean}
                   : interval_around(times.mean, step_ns, Spread::steps);
  return times;
}

StepSketch sketch_typical_step(const Ledger& ledger) {
  const auto worker = std::ranges::find_if(ledger.devices(), &DeviceLedger::worked);
  const DeviceLedger& shown = worker == ledger.devices().end() ? ledger.devices()[0] : *worker;
  const std::vector<int64_t>& bounds_ns = shown.step_bounds_ns;
  std::vector<double> step_ns;
  for (size_t step = 1; step < bounds_ns.size(); ++step) {
    step_ns.push_back(static_cast<double>(bounds_ns[step - 1] - bounds_ns[step]));
  }
  // Negated for the longer of the middle two: profilers often end on a step with nothing in it.
  const size_t typical = median_index(step_ns);

  StepSketch sketch{.start_ns = bounds_ns[typical], .end_ns = bounds_ns[typical + 1]};
  if (step_ns.size() == 1) {
    // With no neighbouring steps to fill the picture, it has to hold the whole step of each device.
    for (const DeviceLedger& device : ledger.devices()) {
      sketch.start_ns = std::min(sketch.start_ns, device.step_bounds_ns[0]);
      sketch.end_ns = std::max(sketch.end_ns, device.step_bounds_ns[1]);
    }
  }
  sketch.rows = map_in_parallel(ledger.devices().size(), [&](size_t device) {
    return sketch_row(ledger.devices()[device], sketch.start_ns, sketch.end_ns, sketch_columns);
  });
  return sketch;
}

}  // namespace scalescope::reports
