#include "probes/import/recorded/separate_jobs.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "support/error.h"
#include "support/text/text.h"

namespace scalescope {
namespace {

/// The processes of one folder that trained or used a GPU.
struct RecordedFolder {
  std::filesystem::path path;
  std::vector<const RecordedProcess*> processes;
  const RecordedProcess* leader = nullptr;  // The one that did most.

  int32_t world_size() const { return leader->info().world_size; }
};

std::vector<RecordedFolder> group_by_folder(std::span<const RecordedProcess> processes,
                                            std::span<const std::filesystem::path> folders) {
  std::map<std::filesystem::path, RecordedFolder> groups;
  for (size_t index = 0; index < folders.size(); ++index) {
    if (!processes[index].took_part()) continue;
    std::error_code ignored;
    RecordedFolder& group = groups[std::filesystem::weakly_canonical(folders[index] / ".", ignored)];
    group.path = folders[index].empty() ? "." : folders[index];
    group.processes.push_back(&processes[index]);
  }
  std::vector<RecordedFolder> grouped;
  for (auto& [path, group] : groups) {
    group.leader = std::ranges::max(group.processes, {}, &RecordedProcess::standing);
    grouped.push_back(std::move(group));
  }
  return grouped;
}

bool runs_collectives(const RecordedProcess& process) {
  const Trace& trace = process.trace();
  return std::ranges::any_of(std::views::iota(SliceId{0}, trace.slice_count()),
                             [&](SliceId slice) { return trace.kind(slice) == SliceKind::collective; });
}

bool share_a_gpu(const RecordedProcess& first, const RecordedProcess& second) {
  std::set<std::string> gpus;
  for (const auto& [device, count] : first.work()) gpus.insert(first.gpu_key(device));
  return std::ranges::any_of(second.work(),
                             [&](const auto& work) { return gpus.contains(second.gpu_key(work.first)); });
}

/// Why two folders cannot be parts of one job; empty if they can.
std::string conflict_between(const RecordedFolder& first, const RecordedFolder& second) {
  const RecordedProcess& ours = *first.leader;
  const RecordedProcess& theirs = *second.leader;
  const int32_t ranks = first.world_size();
  if (ranks != second.world_size()) return "they disagree on the number of ranks";
  const bool one_host = ours.host().origin == theirs.host().origin;
  const bool at_once =
      std::ranges::any_of(second.processes, [&](const auto* each) { return each->overlaps(ours); });
  // Stated ranks on two hosts may have clocks that are far apart. Their collectives decide.
  if (!at_once && (one_host || ranks <= 1)) return "they were recorded at different times";
  if (ranks > 0) return "";
  if ((ours.steps() > 0) != (theirs.steps() > 0)) return "only one of them has steps";
  const bool exchange = runs_collectives(ours) && runs_collectives(theirs) && !share_a_gpu(ours, theirs);
  return one_host && !exchange ? "they state no ranks, and exchange nothing" : "";
}

[[noreturn]] void refuse_folders(const RecordedFolder& first, const RecordedFolder& second,
                                 std::string_view reason) {
  throw InputError(
      fmt::format("{} and {} are recordings of different runs: {}. Name one, or set one against the other "
                  "with `scalescope explain --baseline` or `scalescope compare`",
                  quote(first.path.native()), quote(second.path.native()), reason));
}

}  // namespace

void refuse_separate_jobs(std::span<const RecordedProcess> processes,
                          std::span<const std::filesystem::path> folders) {
  const std::vector<RecordedFolder> groups = group_by_folder(processes, folders);
  std::map<int32_t, const RecordedFolder*> by_rank;
  std::map<std::string, const RecordedFolder*> by_host;
  for (const RecordedFolder& group : groups) {
    for (const RecordedFolder* other :
         {&groups.front(), by_host.try_emplace(group.leader->host().origin, &group).first->second}) {
      if (other == &group) continue;
      if (const std::string reason = conflict_between(*other, group); !reason.empty())
        refuse_folders(*other, group, reason);
    }
    for (const RecordedProcess* process : group.processes) {
      const TraceInfo& info = process->info();
      if (info.world_size == 0 || info.world_size != group.world_size()) continue;
      const RecordedFolder* holder = by_rank.try_emplace(info.process_rank, &group).first->second;
      if (holder != &group)
        refuse_folders(*holder, group, fmt::format("both hold rank {}", info.process_rank));
    }
  }
}

}  // namespace scalescope
