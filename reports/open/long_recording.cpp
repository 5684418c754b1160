#include "reports/open/long_recording.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "probes/import/join/folder.h"
#include "reports/analysis/whole_job.h"
#include "reports/model/damage.h"
#include "reports/model/phrases.h"
#include "reports/open/results.h"
#include "support/error.h"
#include "support/statistics.h"
#include "support/text/text.h"
#include "trace/scope/scope_file.h"

namespace scalescope {
namespace {

namespace fs = std::filesystem;

/// The steps of one process.
struct StepLog {
  fs::path folder;
  fs::path name;  // Of its file, here and among any kept steps.
  TraceInfo info;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  bool cut_off = false;
  std::vector<float> step_ns;  // There may be millions, for each of many ranks.
};

StepLog read_step_log(const fs::path& folder, const fs::path& file) {
  const Trace trace = read_scope(file).finish();
  StepLog log{.folder = folder,
              .name = file.filename(),
              .info = trace.info(),
              .cut_off = trace.defects()[static_cast<size_t>(Defect::truncated_file)] > 0};
  std::vector<SliceId> steps;
  for (SliceId slice = 0; slice < trace.slice_count(); ++slice) {
    if (trace.kind(slice) == SliceKind::step) steps.push_back(slice);
  }
  if (steps.empty()) return log;
  std::ranges::stable_sort(steps, {}, [&](SliceId step) { return trace.end_ns(step); });
  log.start_ns = trace.start_ns(steps.front());
  log.end_ns = trace.end_ns(steps.back());
  log.step_ns.reserve(steps.size());
  for (const SliceId step : steps)
    log.step_ns.push_back(static_cast<float>(std::max<int64_t>(trace.duration_ns(step), 1)));
  return log;
}

std::vector<StepLog> read_step_logs(std::span<const fs::path> folders) {
  std::vector<StepLog> logs;
  for (const fs::path& folder : folders) {
    if (!is_long_recording({&folder, 1}))
      throw InputError(
          fmt::format("{} was not made by `record --keep-slow`, like the others", quote(folder.native())));
    for (const fs::path& file : files_in(folder / step_times_folder)) {
      if (file.extension() == ".scope") logs.push_back(read_step_log(folder, file));
    }
  }
  std::erase_if(logs, [](const StepLog& log) { return log.step_ns.empty(); });
  if (logs.empty())
    throw InputError(fmt::format("{} holds no step after the warm-up", quote(folders.front().native())));
  return logs;
}

/// A job that was restarted is explained by its longest attempt. Returns how many processes are left out.
int64_t keep_one_attempt(std::vector<StepLog>& logs) {
  std::ranges::stable_sort(logs, std::greater(), [](const StepLog& log) { return log.step_ns.size(); });
  const StepLog leader = logs.front();
  std::set<int32_t> ranks;
  return static_cast<int64_t>(std::erase_if(logs, [&](const StepLog& log) {
    return log.end_ns < leader.start_ns || log.start_ns > leader.end_ns ||
           2 * log.step_ns.size() < leader.step_ns.size() ||
           (leader.info.world_size > 1 && !ranks.insert(log.info.process_rank).second);
  }));
}

/// The steps that all ranks have finished, each averaged over them.
std::vector<double> mean_steps_ns(const std::vector<StepLog>& logs) {
  std::vector<double> step_ns(logs.back().step_ns.size());
  for (const StepLog& log : logs) {
    for (size_t step = 0; step < step_ns.size(); ++step)
      step_ns[step] += static_cast<double>(log.step_ns[step]) / static_cast<double>(logs.size());
  }
  return step_ns;
}

/// The steps of which every rank has kept its part, with their subfolders.
std::map<std::string, std::set<fs::path>> find_kept_steps(const std::vector<StepLog>& logs, int64_t steps) {
  std::map<std::string, std::set<fs::path>> kept;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(logs.front().folder, ignored)) {
    const std::string name = entry.path().filename();
    const std::optional<StepSpan> span = StepSpan::named(name);
    const auto has_part = [&](const StepLog& log) {
      return fs::exists(log.folder / name / log.name, ignored);
    };
    if (!span || span->last >= steps || !std::ranges::all_of(logs, has_part)) continue;
    for (const StepLog& log : logs) kept[name].insert(log.folder / name);
  }
  return kept;
}

struct KeptParts {
  std::vector<reports::KeptDigest> digests;
  std::vector<reports::RunLabel> labels;
  std::string trouble;  // With the last that is of no use.
  int64_t left_out = 0;
};

KeptParts digest_kept_steps(const std::vector<StepLog>& logs, int64_t steps, const reports::RunFacts& facts) {
  KeptParts parts;
  for (const auto& [name, folders] : find_kept_steps(logs, steps)) {
    const StepSpan span = *StepSpan::named(name);
    std::string trouble;
    try {
      reports::LabelledDigest part = read_recording(std::vector(folders.begin(), folders.end()), facts);
      const reports::Run& run = part.digest.run;
      if (!run.step_ns || run.steps != span.last - span.first + 1) {
        trouble = "its steps hold no device work";
      } else if (is_damaged(run)) {
        trouble = damage_sentence(run);
      } else if (!parts.digests.empty() &&
                 run.ledger.size() != parts.digests.front().digest.run.ledger.size()) {
        trouble = "it has other devices than the rest";
      } else {
        parts.digests.push_back({span, std::move(part.digest)});
        parts.labels.push_back(std::move(part.label));
        continue;
      }
    } catch (const InputError& error) {
      trouble = error.what();  // A job that is still running may have just removed them.
    }
    ++parts.left_out;
    parts.trouble = fmt::format("{}: {}", name, trouble);
  }
  return parts;
}

}  // namespace

bool is_long_recording(std::span<const fs::path> paths) {
  std::error_code ignored;
  return std::ranges::any_of(
      paths, [&](const fs::path& path) { return fs::is_directory(path / step_times_folder, ignored); });
}

reports::LabelledDigest read_long_recording(std::span<const fs::path> folders,
                                            const reports::RunFacts& facts) {
  std::vector<StepLog> logs = read_step_logs(folders);
  const int64_t skipped = keep_one_attempt(logs);
  const std::vector<double> step_ns = mean_steps_ns(logs);
  KeptParts parts = digest_kept_steps(logs, std::ssize(step_ns), facts);
  if (parts.digests.empty()) {
    throw InputError(
        fmt::format("{} has the times of {}, whose median is {}, but {}", quote(folders.front().native()),
                    reports::counted(std::ssize(step_ns), "step"), format_duration(median(step_ns)),
                    parts.trouble.empty() ? "no step that every rank has kept in detail"
                                          : "no detail that can be used. " + parts.trouble));
  }
  reports::WholeJob job = reports::digest_whole_job(step_ns, parts.digests);
  reports::Run& run = job.digest.run;
  run.defects[static_cast<size_t>(Defect::skipped_process)] += skipped;
  if (parts.left_out > 0)
    run.notes.push_back(fmt::format("Of the kept stretches, {} could not be used, such as {}", parts.left_out,
                                    parts.trouble));
  if (std::ranges::any_of(logs, &StepLog::cut_off))
    run.notes.emplace_back("The job is still running, or was killed, so its last few seconds are missing.");
  reports::RunLabel label = std::move(parts.labels[job.shown]);
  label.name = label_for(folders).name;
  return {std::move(label), std::move(job.digest)};
}

}  // namespace scalescope
