#pragma once

#include <string>
#include <vector>

#include "scenarios/options.h"

namespace scalescope::scenarios {

inline constexpr int max_devices = 100'000;
inline constexpr int max_real_devices = 64;  // On any back end but sim.

/// A change of options that the sweep reruns and measures.
struct ScenarioFix {
  reports::Fix label;
  Axes options;  // One value each.
  int64_t batch_factor = 1;
};

/// A run beside the sweep, such as one at another batch.
struct ExtraRun {
  int devices = 1;
  Axes options;  // One value each.
};

/// A scenario file, as docs/scenarios.md describes it.
struct Scenario {
  std::string name;
  std::string description;
  std::vector<int> devices;
  Axes options;
  Axes gpu_options;  // Laid over `options` on any back end but cpu.
  std::vector<ExtraRun> extra_runs;
  std::vector<ScenarioFix> fixes;
  std::vector<reports::Reported> reported;
  std::string hardware = "v100-sxm-x8";  // The profile that sim uses unless it is given another.
};

/// A shipped scenario by name, or a user's file. Throws InputError.
Scenario load_scenario(const std::string& name_or_path);

/// Ascending. Throws InputError for anything but distinct counts from 1 to max_devices.
std::vector<int> parse_device_counts(const std::vector<std::string>& counts);

}  // namespace scalescope::scenarios
