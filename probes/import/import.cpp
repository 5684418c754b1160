#include "probes/import/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <new>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "probes/import/formats.h"
#include "probes/import/join/folder.h"
#include "probes/import/join/ranks.h"
#include "support/overloaded.h"
#include "support/resources/parallel.h"
#include "support/resources/watch.h"
#include "support/text/text.h"
#include "trace/builder/cpu_ranks.h"
#include "trace/clocks/clocks.h"

namespace scalescope {
namespace {

namespace fs = std::filesystem;

/// One file to read, and what came of it.
struct FileToRead {
  fs::path path;
  bool optional = false;  // Found in a folder under a name that does not promise a trace.
  std::vector<Recording> recordings;
  Fingerprint fingerprint;
};

FileContent read_within_memory(const fs::path& path, bool alone, Fingerprint& fingerprint) {
  try {
    ImportFile file(path, alone);
    FileContent content = read_content(file);
    fingerprint = file.fingerprint();
    if (auto* recordings = std::get_if<std::vector<Recording>>(&content))
      std::ranges::for_each(*recordings, set_aside);
    return content;
  } catch (const std::bad_alloc&) {
    throw InputError(fmt::format(
        "{} holds more events than fit in this process's memory; record fewer steps, or name fewer ranks",
        quote(path.native())));
  }
}

void read_rank_file(FileToRead& read) {
  try {
    read.recordings =
        std::get<std::vector<Recording>>(read_within_memory(read.path, /*alone=*/false, read.fingerprint));
  } catch (const ForeignFile&) {
    if (!read.optional) throw;
  }
}

void announce_reading(std::span<const fs::path> files) {
  Watch* watch = current_watch();
  if (watch == nullptr) return;
  for (const fs::path& file : files) {
    std::error_code unknown;
    const auto bytes = static_cast<int64_t>(fs::file_size(file, unknown));
    if (!unknown) watch->bytes_to_read += bytes;
  }
}

/// A README needs no mention, but a JSON file might have been a rank.
bool worth_a_defect(const FileToRead& skipped) {
  const std::string name = to_lower(skipped.path.filename().native());
  return name.find(".json") != std::string::npos && name != "report.json";
}

/// Collects the recordings of one run, and what was left out on the way.
class RunFiles {
 public:
  void add_recordings(const Fingerprint& file, std::vector<Recording> recordings) {
    if (recordings.empty()) return;
    ++files_;
    fingerprint_ += file;
    std::ranges::move(recordings, std::back_inserter(recordings_));
  }

  void add_files(const std::vector<fs::path>& files, bool found) {
    std::vector<FileToRead> reads;
    reads.reserve(files.size());
    for (const fs::path& file : files) reads.push_back({file, found && !named_like_trace(file)});
    announce_reading(files);
    for_each_in_parallel(reads.size(), [&](size_t index) { read_rank_file(reads[index]); });
    for (FileToRead& read : reads) {
      if (read.recordings.empty() && worth_a_defect(read)) ++skipped_files_;
      add_recordings(read.fingerprint, std::move(read.recordings));
    }
  }

  /// Subfolders often hold older runs, so they are read only if the folder itself has no trace.
  void add_folder(const fs::path& folder) {
    const size_t before = recordings_.size();
    add_found(folder, files_in(folder));
    if (recordings_.size() > before) {
      std::vector<fs::path> below = files_below(folder).files;
      std::erase_if(below, [](const fs::path& file) { return !named_like_trace(file); });
      return leave_out(folder, below, "Subfolders were not read");
    }
    const FoundFiles search = files_below(folder);
    if (!search.complete) {
      throw InputError(
          fmt::format("the folder {} holds more than the limit of {} files; name the one with the traces",
                      quote(folder.native()), format_count(max_searched_entries)));
    }
    add_found(folder, search.files);
    if (recordings_.size() > before) return;
    throw InputError(fmt::format("the folder {} holds no trace, up to {} folders deep. {}",
                                 quote(folder.native()), max_search_depth, known_formats()));
  }

  ImportedRun finish() && {
    TraceBuilder run = join_ranks(std::move(recordings_));
    run.note(Defect::skipped_file, skipped_files_);
    run.note(Defect::skipped_recording, skipped_recordings_);
    for (std::string& sentence : remarks_) run.remark(std::move(sentence));
    Trace trace = std::move(run).finish();
    if (files_ > 1) align_clocks(trace);  // One file has one clock.
    return {with_cpu_ranks_as_devices(std::move(trace)), fingerprint_};
  }

 private:
  void add_found(const fs::path& folder, std::vector<fs::path> files) {
    const std::vector<fs::path> others = keep_latest_recording(files);
    add_files(files, true);
    leave_out(folder, others, "The folder holds several recordings, and the last whole one was read");
  }

  void leave_out(const fs::path& folder, const std::vector<fs::path>& files, std::string_view reason) {
    if (files.empty()) return;
    skipped_recordings_ += std::ssize(files);
    remarks_.push_back(fmt::format("{}. Left out: {}{}. Name {} to read {}.", reason,
                                   quote(files.front().lexically_relative(folder).native()),
                                   files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : "",
                                   files.size() > 1 ? "files" : "the file",
                                   files.size() > 1 ? "them" : "it"));
  }

  std::vector<Recording> recordings_;
  int64_t files_ = 0;
  Fingerprint fingerprint_;
  int64_t skipped_files_ = 0;
  int64_t skipped_recordings_ = 0;
  std::vector<std::string> remarks_;
};

Imported import_lone_file(const fs::path& path) {
  announce_reading({&path, 1});
  Fingerprint fingerprint;
  return std::visit(
      Overloaded{[&](std::vector<Recording>&& recordings) -> Imported {
                   RunFiles run_files;
                   run_files.add_recordings(fingerprint, std::move(recordings));
                   return std::move(run_files).finish();
                 },
                 [](auto&& no_run) -> Imported { return std::forward<decltype(no_run)>(no_run); }},
      read_within_memory(path, /*alone=*/true, fingerprint));
}

}  // namespace

Imported import_paths(std::span<const fs::path> paths) {
  if (paths.empty()) throw InputError("no trace was named; expected files or a folder");
  std::error_code ignored;
  if (paths.size() == 1 && !fs::is_directory(paths.front(), ignored)) return import_lone_file(paths.front());
  RunFiles run_files;
  std::vector<fs::path> files;
  for (const fs::path& path : paths) {
    if (fs::is_directory(path, ignored)) {
      run_files.add_folder(path);
    } else {
      files.push_back(path);
    }
  }
  run_files.add_files(files, false);
  return std::move(run_files).finish();
}

ImportedRun require_run(Imported imported) {
  if (auto* paste = std::get_if<Paste>(&imported)) {
    const fs::path origin = paste->origin;
    if (paste->monitors && !paste->tests) return {std::move(*paste->monitors), fingerprint_of({&origin, 1})};
    throw InputError(fmt::format("{} {} links and is no run; give it to `scalescope explain`{}",
                                 quote(paste->origin),
                                 paste->tests ? "is a log of nccl-tests, which measures" : "describes",
                                 paste->tests ? ", or to `scalescope run --hardware`" : ""));
  }
  if (const auto* report = std::get_if<ReportText>(&imported)) {
    throw InputError(
        fmt::format("{} is a report, not a trace; give it to `scalescope view`, `compare` or `export`",
                    quote(report->path.native())));
  }
  return std::get<ImportedRun>(std::move(imported));
}

}  // namespace scalescope
