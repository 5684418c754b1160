#pragma once

#include <string>
#include <vector>

#include "scenarios/spec/options.h"

namespace scalescope::scenarios {

inline constexpr int max_devices = 100'000;
inline constexpr int max_real_devices = 64;  // On any back end but sim.

/// A change to a point's settings.
struct SettingsChange {
  OptionAxes options;  // One value each.
  std::string hold;    // The batch's number becomes that of this option; empty to leave it.
  int64_t batch_factor = 1;
};

/// A change that the sweep reruns and measures.
struct ScenarioFix {
  reports::Fix label;
  SettingsChange change;
  bool one_device = false;  // The whole global batch goes to one device.
  bool needs_gpu = false;   // "all" leaves it out on cpu.
  std::string variant;      // The only one that it applies to; empty for all.
};

/// One reading of a report that allows several. The sweep runs each.
struct ScenarioVariant {
  std::string name;
  SettingsChange change;
};

/// What a reported figure's unit stands for in a run; `none` if a simulation does not give it.
enum class ReportedQuantity : uint8_t {
  none,
  samples_per_s,
  step_ms,
  loading_ms,
  epoch_s,
  memory_mb,
  busy_percent
};

/// What was chosen to make a simulation match a figure, which is then no prediction.
enum class FittedPart : uint8_t { none, kernels, epoch, profile };

struct ReportedFigure {
  reports::PublishedFigure reported;
  ReportedQuantity measure = ReportedQuantity::none;
  OptionAxes options;  // One value each: how its job differs from the scenario's.
  FittedPart fit = FittedPart::none;
  int device = 0;  // For a figure of one device.
};

/// A run beside the sweep, such as one at another batch.
struct ExtraRun {
  int devices = 1;
  OptionAxes options;  // One value each.
};

/// A scenario file, as docs/reference/sweeps.md describes it.
struct Scenario {
  std::string name;
  std::string description;
  std::vector<int> devices;
  OptionAxes options;
  OptionAxes gpu_options;  // Laid over `options` on any back end but cpu.
  std::vector<ExtraRun> extra_runs;
  std::vector<ScenarioFix> fixes;
  std::vector<ReportedFigure> reported;
  std::string hardware = "v100-sxm-x8";  // The profile that sim uses unless it is given another.
  std::vector<ScenarioVariant> variants;
  bool share_devices = false;  // Its device counts hold even where the back end has fewer.
  std::string cpu_note;        // What CPU threads cannot show of it.
  std::string sim_note;        // What its simulation rests on.
};

/// A shipped scenario by name, or a user's file. Throws InputError.
Scenario load_scenario(const std::string& name_or_path);

/// The counts, ascending. Throws InputError for anything but distinct counts from 1 to max_devices.
std::vector<int> parse_device_counts(const std::vector<std::string>& counts);

}  // namespace scalescope::scenarios
