#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "reports/analysis/counters/patterns.h"
#include "reports/model/phrases.h"
#include "support/text/text.h"

namespace scalescope::reports::counters {
namespace {

/// A GPU that only holds a context draws a fifth to a half of its limit, and rarely more than 130 W.
constexpr double working_share_of_limit = 0.55;
constexpr double working_watts = 130;
constexpr double surely_held_bytes = 1 << 30;
constexpr double held_percent = 3;

bool shows_work(const GpuLog& gpu) {
  return gpu.figures.utilization_mean >= idle_percent / 2 && gpu.figures.utilization_max >= idle_percent;
}

/// Whether a job has the GPU at all; empty if the log cannot say.
std::optional<bool> is_held(const GpuLog& gpu, const MachineLog& log) {
  const GpuFigures& figures = gpu.figures;
  if (figures.processes > 0) return true;
  if (!gpu.gauges[Gauge::memory_percent].empty() && !figures.memory_peak_bytes)
    return peak_value(gpu.gauges[Gauge::memory_percent]) >= held_percent;
  if (!figures.memory_peak_bytes) return figures.processes ? std::optional(false) : std::nullopt;
  const double bytes = *figures.memory_peak_bytes;
  const double most_bytes = log.most_memory_bytes;
  // The list may have been cut short, or lack another container's processes.
  if (figures.processes) return bytes >= 2 * surely_held_bytes && bytes >= most_bytes / 2;
  return bytes >= surely_held_bytes ||
         (bytes >= context_bytes && (bytes >= most_bytes / 4 || gpu.memory_growth_bytes >= context_bytes));
}

/// Whether a GPU draws more power than one that only holds a context.
bool draws_working_power(const GpuLog& gpu, const MachineLog& log) {
  const GpuFigures& figures = gpu.figures;
  if (!figures.power_mean_watts) return false;
  if (figures.power_limit_watts > 0)
    return *figures.power_mean_watts > working_share_of_limit * *figures.power_limit_watts;
  // A long log would have caught it at work.
  if (log.times_ns.size() >= enough_samples || figures.power_mean_watts < working_watts) return false;
  return std::ranges::all_of(log.gpus, [&](const GpuLog& other) {
    return *figures.power_mean_watts >= 0.6 * other.figures.power_mean_watts.value_or(0);
  });
}

/// Ranks that touch the default GPU before they choose their own leave a context each on it. With no list of
/// processes, that shows as a little memory on GPU 0 beside much on those that work.
bool has_stray_context(const GpuLog& gpu, const MachineLog& log) {
  if (gpu.figures.processes) return gpu.usual(Gauge::stray_processes) > 0;
  if (gpu.figures.index != 0 || gpu.use().empty() || shows_work(gpu) ||
      !(gpu.figures.memory_peak_bytes >= context_bytes))
    return false;
  double ranks = 0;
  for (const GpuLog& other : log.gpus) {
    const bool far_fuller = other.figures.memory_peak_bytes > 3 * *gpu.figures.memory_peak_bytes;
    ranks += other.figures.host == gpu.figures.host && shows_work(other) && far_fuller ? 1 : 0;
  }
  return ranks > 1 && gpu.figures.memory_peak_bytes <= ranks * surely_held_bytes;
}

GpuRole role_of(const GpuLog& gpu, const MachineLog& log) {
  const bool only_strays =
      gpu.holds_stray_context && gpu.usual(Gauge::stray_processes) == gpu.usual(Gauge::processes);
  const std::optional<bool> held = only_strays ? false : is_held(gpu, log);
  if (gpu.use().empty()) return held == false ? GpuRole::not_the_jobs : GpuRole::unknown;
  const bool desktop = held == false && gpu.figures.utilization_mean < 4 * idle_percent &&
                       (gpu.figures.processes || log.gpus.size() > 1);
  if (shows_work(gpu) && !desktop) return GpuRole::working;
  if (held == false) return GpuRole::not_the_jobs;
  if (draws_working_power(gpu, log)) return GpuRole::working;
  // At one moment, another process's idle GPU looks the same as a rank that is between two steps.
  const bool apart = gpu.figures.processes > 0 && peak_value(gpu.gauges[Gauge::shared_processes]) == 0;
  return (apart || !held) && log.times_ns.size() < enough_samples / 2 ? GpuRole::unknown : GpuRole::unused;
}

/// The job's GPUs are taken to be the busiest, and then those with the most memory in use.
void keep_to_stated(MachineLog& log, size_t stated) {
  std::vector<GpuLog*> ranked;
  ranked.reserve(log.gpus.size());
  for (GpuLog& gpu : log.gpus) ranked.push_back(&gpu);
  std::ranges::stable_sort(ranked, std::greater(), [](const GpuLog* gpu) {
    const GpuFigures& figures = gpu->figures;
    return std::tuple(figures.role == GpuRole::working, figures.role != GpuRole::not_the_jobs,
                      figures.utilization_mean, figures.memory_peak_bytes);
  });
  for (size_t place = 0; place < ranked.size(); ++place) {
    GpuRole& role = ranked[place]->figures.role;
    if (place >= stated) {
      role = GpuRole::not_the_jobs;
    } else if (role != GpuRole::working && !ranked[place]->use().empty()) {
      role = GpuRole::unused;
    }
  }
}

/// Ranks that share a GPU were meant to have one each, so as many of the machine's empty GPUs are the job's.
void claim_for_crowded_ranks(MachineLog& log) {
  std::map<std::string, double> wanted;  // By host.
  for (const GpuLog* gpu : crowded_gpus(log))
    wanted[gpu->figures.host] += gpu->usual(Gauge::like_processes) - 1;
  for (GpuLog& gpu : log.gpus) {
    const bool empty = gpu.figures.role == GpuRole::not_the_jobs && !gpu.use().empty() && !shows_work(gpu);
    if (!empty || wanted[gpu.figures.host] < 1) continue;
    --wanted[gpu.figures.host];
    gpu.figures.role = GpuRole::unused;
  }
}

/// "GPU 1", "GPUs 1 and 2", "GPUs 1 to 3", "GPUs 1, 2, 4 and 9 more".
std::string numbers_of(const Gpus& gpus) {
  constexpr size_t most_named = 7;
  const int32_t first = gpus.front()->figures.index;
  const int32_t last = gpus.back()->figures.index;
  if (gpus.size() > 2 && last - first + 1 == std::ssize(gpus))
    return fmt::format("GPUs {} to {}", first, last);
  std::vector<std::string> names(std::min(gpus.size(), most_named));
  for (size_t at = 0; at < names.size(); ++at) names[at] = std::to_string(gpus[at]->figures.index);
  if (gpus.size() > most_named) names.push_back(fmt::format("{} more", gpus.size() - most_named));
  if (names.size() < 2) return "GPU " + names[0];
  return fmt::format("GPUs {} and {}", join({names.begin(), names.end() - 1}, ", "), names.back());
}

}  // namespace

std::vector<std::string> assign_roles(MachineLog& log, int32_t stated_devices) {
  for (GpuLog& gpu : log.gpus) {
    gpu.holds_stray_context = has_stray_context(gpu, log);
    gpu.figures.role = role_of(gpu, log);
  }
  if (stated_devices > 0) {
    keep_to_stated(log, static_cast<size_t>(stated_devices));
  } else {
    claim_for_crowded_ranks(log);
  }

  std::vector<std::string> notes;
  const auto note = [&](const Gpus& gpus, std::string_view text) {
    if (!gpus.empty()) notes.push_back(fmt::format("{}: {}", names_of(gpus), text));
  };
  note(gpus_where(log,
                  [](const GpuLog& gpu) { return gpu.figures.role == GpuRole::working && !shows_work(gpu); }),
       "no utilization, but the power of a GPU at work, so not unused. The samples fell between bursts of "
       "work.");
  note(gpus_where(log, [](const GpuLog& gpu) { return gpu.use().empty(); }),
       "no utilization is given. It is missing under MIG, on some older or failing cards, and from a query "
       "without utilization.gpu.");
  note(gpus_where(
           log, [](const GpuLog& gpu) { return gpu.figures.role == GpuRole::unknown && !gpu.use().empty(); }),
       "idle, but nothing ties it to this job. If it is the job's, say how many GPUs that has with "
       "--devices.");
  const auto is_left_out = [](const GpuLog& gpu) { return gpu.figures.role == GpuRole::not_the_jobs; };
  note(gpus_where(log, [&](const GpuLog& gpu) { return gpu.holds_stray_context && is_left_out(gpu); }),
       "left out, with what looks like a stray context of processes that work on other GPUs. That costs "
       "memory, and no time. Call torch.cuda.set_device before any other use of CUDA, and load checkpoints "
       "with map_location.");
  note(gpus_where(log, [&](const GpuLog& gpu) { return gpu.holds_stray_context && !is_left_out(gpu); }),
       "processes that work on other GPUs hold a stray context here. That costs memory, and no time. Call "
       "torch.cuda.set_device before any other use of CUDA, and load checkpoints with map_location.");
  if (with_role(log, GpuRole::unused).empty()) {
    note(crowded_gpus(log),
         "several like processes take turns here. If they are the ranks of one job, each needs a GPU of its "
         "own.");
  }
  note(gpus_where(log, [&](const GpuLog& gpu) { return is_left_out(gpu) && !gpu.holds_stray_context; }),
       stated_devices > 0
           ? "left out, since the job's GPUs are taken to be the busiest."
           : "left out as probably not the job's, with no compute process or hardly any memory in use. If "
             "the job was given more GPUs than it uses, say how many with `explain --devices`.");
  note(gpus_where(log,
                  [](const GpuLog& gpu) {
                    return gpu.figures.temperature_peak_celsius >= 85 && !gpu.figures.throttled_share;
                  }),
       "85 C or more, where many cards slow down. Check with: nvidia-smi -q -d PERFORMANCE");
  note(gpus_where(log,
                  [](const GpuLog& gpu) {
                    return share_throttled(gpu.gauges[Gauge::throttling], throttling::power_cap) >= 0.5;
                  }),
       "at the power limit, as is normal under a full load unless the clock falls behind the others'.");
  if (stated_devices > std::ssize(log.gpus)) {
    notes.push_back(
        fmt::format("The log shows {} of the job's {}.", log.gpus.size(), counted(stated_devices, "GPU")));
  }
  return notes;
}

Gpus with_role(const MachineLog& log, GpuRole role) {
  return gpus_where(log, [&](const GpuLog& gpu) { return gpu.figures.role == role; });
}

double mean_use(const Gpus& gpus) {
  double mean = 0;
  for (const GpuLog* gpu : gpus)
    mean += gpu->figures.utilization_mean.value_or(0) / static_cast<double>(gpus.size());
  return mean;
}

Gpus crowded_gpus(const MachineLog& log) {
  return gpus_where(log, [](const GpuLog& gpu) {
    return gpu.figures.role == GpuRole::working && gpu.usual(Gauge::like_processes) > 1;
  });
}

std::vector<Gpus> by_host(const Gpus& gpus) {
  std::vector<Gpus> hosts;
  for (const GpuLog* gpu : gpus) {
    if (hosts.empty() || hosts.back().front()->figures.host != gpu->figures.host) hosts.emplace_back();
    hosts.back().push_back(gpu);
  }
  return hosts;
}

std::string names_of(const Gpus& gpus) {
  const std::vector<Gpus> hosts = by_host(gpus);
  if (hosts.size() > 2) return fmt::format("{} GPUs of {} machines", gpus.size(), hosts.size());
  std::vector<std::string> parts;
  for (const Gpus& own : hosts) {
    const std::string& host = own.front()->figures.host;
    parts.push_back(numbers_of(own) + (host.empty() ? "" : " of " + host));
  }
  return join(parts, " and ");
}

}  // namespace scalescope::reports::counters
