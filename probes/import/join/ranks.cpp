#include "probes/import/join/ranks.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "probes/import/recorded/processes.h"
#include "support/text/text.h"

namespace scalescope {
namespace {

/// A larger number is a process id or a date.
constexpr int32_t max_rank_in_name = 1'000'000;

std::optional<int32_t> rank_in_path(const std::filesystem::path& path) {
  const std::optional<int32_t> named = rank_in_name(path);
  return named ? named : rank_in_name(path.parent_path());
}

int32_t rank_of(Recording& recording, bool alone) {
  if (recording.process->rank) return *recording.process->rank;
  if (alone) return 0;
  const std::optional<int32_t> named = rank_in_path(recording.path);
  if (!named) {
    throw InputError(fmt::format(
        "{} does not state its rank, so it cannot be joined with the other files; name one file, or, if they "
        "are the ranks of one run, put rank0, rank1, ... in their names",
        quote(recording.path.native())));
  }
  recording.records.note(Defect::guessed_rank);
  return *named;
}

/// Where no recording states a rank and each knows its place, the ranks follow from the places.
void number_processes(std::vector<Recording>& recordings) {
  std::map<std::pair<std::string, int32_t>, int32_t> ranks;
  for (const Recording& recording : recordings) {
    if (!recording.process || recording.process->rank || !recording.process->ordinal) return;
    ranks[{recording.process->host, *recording.process->ordinal}];
  }
  int32_t next = 0;
  for (auto& [place, rank] : ranks) rank = next++;
  for (Recording& recording : recordings) {
    recording.process->rank = ranks[{recording.process->host, *recording.process->ordinal}];
    if (ranks.size() > 1) recording.records.note(Defect::guessed_rank);
  }
}

/// Processes that nothing else tells apart may carry their ranks in their names, or in their folders' names.
bool names_tell_ranks(const std::vector<Recording>& recordings) {
  std::set<int32_t> ranks;
  for (const Recording& recording : recordings) {
    if (const std::optional<int32_t> rank = rank_in_path(recording.path)) ranks.insert(*rank);
  }
  return ranks.size() == recordings.size();
}

void apply_origin(Recording& recording) {
  if (recording.process && recording.process->origin_ns && !std::exchange(recording.origin_applied, true))
    recording.records.shift_times(*recording.process->origin_ns, {.origin = recording.path.native()});
}

void place_processes(std::vector<Recording>& recordings) {
  if (!names_tell_ranks(recordings)) number_processes(recordings);
  // The origin comes last in a file, so a cut takes it away. The ranks of a run share it.
  int64_t shared_origin_ns = 0;
  for (const Recording& recording : recordings) {
    if (recording.process) shared_origin_ns = recording.process->origin_ns.value_or(shared_origin_ns);
  }
  for (Recording& recording : recordings) {
    if (!recording.process) continue;
    recording.records.assign_to(
        {.rank = rank_of(recording, recordings.size() == 1), .origin = recording.path.native()});
    if (recording.process->cut_off && !recording.process->origin_ns)
      recording.process->origin_ns = shared_origin_ns;
    apply_origin(recording);
  }
}

[[noreturn]] void refuse_twins(const Recording& first, const Recording& second, int32_t rank) {
  std::error_code ignored;
  const std::filesystem::path folder = first.path.parent_path();
  if (!first.process && folder == second.path.parent_path() && exists(folder / "report.json", ignored)) {
    throw InputError(fmt::format("{} holds the results of several runs; name one .scope file, such as {}",
                                 quote(folder.empty() ? "." : folder.native()), quote(first.path.native())));
  }
  const bool apart = folder != second.path.parent_path() && !folder.empty();
  throw InputError(
      fmt::format("{} and {} both hold rank {}; name the files of one recording, one for each rank{}",
                  quote(first.path.native()), quote(second.path.native()), rank,
                  apart ? ", or its folder, such as " + quote(folder.native()) : ""));
}

void refuse_repeated_ranks(const std::vector<Recording>& recordings) {
  std::map<int32_t, const Recording*> holders;
  for (const Recording& recording : recordings) {
    for (const Rank& rank : recording.records.ranks()) {
      const auto [holder, added] = holders.try_emplace(rank.rank, &recording);
      if (!added) refuse_twins(*holder->second, recording, rank.rank);
    }
  }
}

/// Refuses two recordings that both state `fact`, and differ in it.
template <class Fact, class Describe>
void require_same(std::vector<Recording>& recordings, Fact TraceInfo::* fact, const Describe& describe) {
  Recording* known = nullptr;
  for (Recording& recording : recordings) {
    const Fact& stated = recording.records.info().*fact;
    if (stated == Fact{}) continue;
    if (known != nullptr && known->records.info().*fact != stated) {
      throw InputError(fmt::format("{} is from {} and {} from {}; they are not one run",
                                   quote(known->path.native()), describe(known->records.info().*fact),
                                   quote(recording.path.native()), describe(stated)));
    }
    known = &recording;
  }
}

/// The files of `record` become one recording. Alone, each holds rank 0.
void join_recorded_processes(std::vector<Recording>& recordings) {
  std::vector<Recording> others;
  std::vector<TraceBuilder> processes;
  std::vector<std::filesystem::path> folders;
  for (Recording& recording : recordings) {
    if (recording.records.info().process == 0) {
      others.push_back(std::move(recording));
    } else {
      folders.push_back(recording.path.parent_path());
      processes.push_back(std::move(recording.records));
    }
  }
  if (!processes.empty())
    others.push_back({.path = folders.back(), .records = join_processes(std::move(processes), folders)});
  recordings = std::move(others);
}

void note_missing_ranks(TraceBuilder& run) {
  const std::vector<Rank> ranks = run.ranks();
  const int32_t world_size = run.info().world_size;
  if (world_size > 0 && !ranks.empty() && ranks.back().rank >= world_size) {
    throw InputError(fmt::format("{} holds rank {}, but the job has only {} ranks",
                                 quote(ranks.back().origin), ranks.back().rank, world_size));
  }
  run.recount(Defect::missing_rank, std::max<int64_t>(world_size - std::ssize(ranks), 0));
  if (ranks.size() < 2 || world_size <= std::ssize(ranks)) return;
  std::vector<std::string> spans;
  int32_t next = 0;
  const auto add_until = [&](int32_t end) {
    if (end > next)
      spans.push_back(end == next + 1 ? std::to_string(next) : fmt::format("{}-{}", next, end - 1));
    next = end + 1;
  };
  for (const Rank& rank : ranks) add_until(rank.rank);
  add_until(world_size);
  run.remark(fmt::format("No file was found for rank{} {}.", world_size - std::ssize(ranks) > 1 ? "s" : "",
                         printable(join(spans, ", "), 60)));
}

}  // namespace

std::optional<int32_t> rank_in_name(const std::filesystem::path& path) {
  const std::string name = to_lower(path.filename().native());
  for (const std::string_view word : {"rank", "worker"}) {
    const size_t at = name.rfind(word);
    if (at == std::string::npos) continue;
    const size_t digits = std::min(name.find_first_not_of("-_= ", at + word.size()), name.size());
    int32_t rank = 0;
    if (std::from_chars(name.data() + digits, name.data() + name.size(), rank).ec == std::errc{} &&
        rank < max_rank_in_name)
      return rank;
  }
  return std::nullopt;
}

void set_aside(Recording& recording) {
  apply_origin(recording);
  recording.records.set_aside();
}

TraceBuilder join_ranks(std::vector<Recording> recordings) {
  join_recorded_processes(recordings);
  place_processes(recordings);
  refuse_repeated_ranks(recordings);
  require_same(recordings, &TraceInfo::world_size,
               [](int32_t size) { return fmt::format("a job of {} ranks", size); });
  require_same(recordings, &TraceInfo::framework, quote);
  // In this order, the slices of the run are sorted as soon as they are joined.
  std::ranges::stable_sort(recordings, {}, [](const Recording& recording) {
    const std::vector<Rank> ranks = recording.records.ranks();
    return ranks.empty() ? 0 : ranks.front().rank;
  });
  TraceBuilder run = std::move(recordings.front().records);
  std::vector<TraceBuilder> others;
  for (Recording& recording : std::span(recordings).subspan(1))
    others.push_back(std::move(recording.records));
  run.merge(std::move(others));
  note_missing_ranks(run);
  return run;
}

}  // namespace scalescope
