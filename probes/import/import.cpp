#include "probes/import/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <optional>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "probes/import/chrome/chrome.h"
#include "probes/import/pytorch/pytorch.h"
#include "probes/import/ranks.h"
#include "probes/import/stream/input_stream.h"
#include "support/text.h"
#include "trace/scope_file.h"

namespace scalescope {
namespace {

namespace fs = std::filesystem;

/// One file to read, and what came of it.
struct Candidate {
  fs::path path;
  bool optional = false;  // Found in a folder under a name that does not promise a trace.
  std::optional<Recording> recording;
  std::exception_ptr error;
};

bool named_like_trace(const fs::path& path) {
  const std::string name = to_lower(path.filename().native());
  if (name.ends_with(".scope") || name.ends_with(".json.gz") || name.ends_with(".trace.json")) return true;
  const std::optional<int32_t> rank = rank_in_name(path);
  return rank && name.ends_with(fmt::format("{}.json", *rank));
}

void add_folder(const fs::path& folder, std::vector<Candidate>& candidates) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    std::error_code ignored;
    const bool hidden = entry->path().filename().native().starts_with('.');
    // A dangling link to a trace is kept, to be reported.
    const bool promised = named_like_trace(entry->path()) && !entry->exists(ignored);
    if (!hidden && (entry->is_regular_file(ignored) || promised)) files.push_back(entry->path());
  }
  if (error) throw InputError(fmt::format("cannot read {}: {}", quote(folder.native()), error.message()));
  std::ranges::sort(files);
  for (const fs::path& file : files)
    candidates.push_back({.path = file, .optional = !named_like_trace(file)});
}

std::vector<Candidate> list_candidates(std::span<const fs::path> paths) {
  std::vector<Candidate> candidates;
  for (const fs::path& path : paths) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) {
      add_folder(path, candidates);
    } else {
      candidates.push_back({.path = path});
    }
  }
  return candidates;
}

/// A new format adds its test here, and its reader in a folder of its own.
Recording read_recording(const fs::path& path) {
  InputStream input(path);
  if (is_scope(input.signature())) return {.path = path, .records = read_scope(path)};
  if (is_chrome_export(input)) return read_chrome_export(input);
  return read_pytorch(input);
}

void try_to_read(Candidate& candidate) {
  try {
    candidate.recording = read_recording(candidate.path);
  } catch (const ForeignFile&) {
    if (!candidate.optional) candidate.error = std::current_exception();
  } catch (...) {
    candidate.error = std::current_exception();
  }
}

/// Files are begun in order, so the first bad one is always reached, and its error is the one thrown.
void read_in_parallel(std::vector<Candidate>& candidates) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index = next++; index < candidates.size(); index = next++) {
      try_to_read(candidates[index]);
      if (candidates[index].error) next = candidates.size();
    }
  };
  {
    std::vector<std::jthread> threads;
    const size_t wanted = std::min<size_t>(candidates.size(), std::thread::hardware_concurrency());
    while (threads.size() + 1 < wanted) threads.emplace_back(work);
    work();
  }
  for (const Candidate& candidate : candidates) {
    if (candidate.error) std::rethrow_exception(candidate.error);
  }
}

void refuse_folders_without_traces(std::span<const fs::path> paths,
                                   const std::vector<Candidate>& candidates) {
  for (const fs::path& path : paths) {
    const auto came_from_it = [&](const Candidate& candidate) {
      return candidate.recording &&
             (candidate.path == path || candidate.path == path / candidate.path.filename());
    };
    if (std::ranges::none_of(candidates, came_from_it)) {
      throw InputError(fmt::format(
          "the folder {} holds no trace; expected PyTorch profiler files (.json, .json.gz) or .scope files "
          "directly inside it",
          quote(path.native())));
    }
  }
}

/// A README needs no mention, but a JSON file might have been a rank.
bool worth_a_defect(const Candidate& skipped) {
  const std::string name = to_lower(skipped.path.filename().native());
  return name.find(".json") != std::string::npos && name != "report.json";
}

}  // namespace

Trace import_trace(std::span<const fs::path> paths) {
  if (paths.empty()) throw InputError("no trace was named; expected files or a folder");
  std::vector<Candidate> candidates = list_candidates(paths);
  read_in_parallel(candidates);
  refuse_folders_without_traces(paths, candidates);

  std::vector<Recording> recordings;
  int64_t skipped = 0;
  for (Candidate& candidate : candidates) {
    if (candidate.recording) {
      recordings.push_back(std::move(*candidate.recording));
    } else if (worth_a_defect(candidate)) {
      ++skipped;
    }
  }
  TraceBuilder run = join_ranks(std::move(recordings));
  run.note(Defect::skipped_file, skipped);
  return std::move(run).finish();
}

}  // namespace scalescope
