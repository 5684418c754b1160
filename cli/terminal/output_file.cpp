#include "cli/terminal/output_file.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "cli/terminal/output.h"
#include "engine/doctor/hand_edits.h"
#include "reports/model/json/read_report.h"
#include "reports/present/export/markdown.h"
#include "reports/query/rows_text.h"
#include "reports/query/tables.h"
#include "support/error.h"
#include "support/io/files.h"
#include "support/text/plain_text.h"
#include "support/text/text.h"
#include "viewer/interface/options.h"

namespace scalescope::cli {
namespace {

namespace fs = std::filesystem;

/// The first and the last bytes of a file.
struct FileEnds {
  std::string head;
  std::string tail;

  explicit FileEnds(const fs::path& path) {
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    const std::streamoff size = std::max<std::streamoff>(file.tellg(), 0);
    const std::streamoff length = std::min<std::streamoff>(size, 1 << 20);
    head.resize(static_cast<size_t>(length));
    tail.resize(head.size());
    file.seekg(0).read(head.data(), length);
    file.seekg(size - length).read(tail.data(), length);
  }

  /// Whether the file starts so, however its JSON has been indented since.
  bool opens_json(std::string_view opening) const {
    std::string text = head.substr(0, 200);
    std::erase_if(text, [](unsigned char symbol) { return symbol <= ' '; });
    return text.starts_with(opening);
  }
  bool has_schema(std::string_view name) const {
    return opens_json(fmt::format(R"({{"schema":"scalescope.{}/)", name));
  }
};

bool is_output_of_kind(const fs::path& path, OutputKind kind) {
  const FileEnds ends(path);
  switch (kind) {
    case OutputKind::report: return ends.has_schema("report");
    case OutputKind::explanation:
      return ends.has_schema("report") || ends.has_schema("links") || ends.has_schema("estimate");
    case OutputKind::comparison: return ends.has_schema("comparison");
    case OutputKind::estimate: return ends.has_schema("estimate");
    case OutputKind::plan: return ends.has_schema("plan");
    case OutputKind::listing: return ends.has_schema("list");
    case OutputKind::checkup:
      return ends.has_schema("links") || ends.opens_json(R"({"source":"cpu","versions":)") ||
             ends.opens_json(R"({"source":"cuda","versions":)");
    case OutputKind::profile: return engine::doctor::is_doctors_profile(ends.head);
    case OutputKind::chrome: return ends.opens_json(R"({"scalescope":{)");
    case OutputKind::csv: return ends.head.starts_with("name,source,devices,fix,");
    case OutputKind::html:
      return ends.head.starts_with("<!doctype html>") && plain::contains(ends.tail, "<footer><p>scalescope ");
    case OutputKind::markdown: return ends.head.starts_with(reports::markdown_marker);
    case OutputKind::rows: return ends.head.starts_with(query::RowsAsJson::opening);
    case OutputKind::sqlite: return query::holds_our_tables(ends.head);
    case OutputKind::screenshot: return viewer::is_signed(ends.head);
  }
  return false;
}

bool looks_like_a_trace(OutputKind kind) {
  return kind == OutputKind::chrome || kind == OutputKind::sqlite;
}

/// A report.json that --json wrote says so in its command, and has no traces of its own beside it.
bool is_report_of_result_folder(const fs::path& path) {
  if (path.filename() != "report.json" || !is_output_of_kind(path, OutputKind::report)) return false;
  const reports::Report report = reports::read_report(path);
  return !plain::contains(report.command, "report.json") ||
         std::ranges::any_of(report.runs, [&](const reports::Run& run) {
           const fs::path trace = run.label.trace_file;
           std::error_code ignored;
           return !trace.empty() && trace.is_relative() && fs::exists(path.parent_path() / trace, ignored);
         });
}

}  // namespace

OutputFile::OutputFile(std::string flag, fs::path target, OutputKind kind, std::vector<fs::path> inputs)
    : flag_(std::move(flag)), target_(std::move(target)), kind_(kind), inputs_(std::move(inputs)) {
  if (target_ == "/dev/stdout") target_ = "-";  // It may be a file that the shell has opened.
  if (wanted() && !is_standard_output()) check();
}

void OutputFile::refuse(std::string_view why) const {
  throw InputError(fmt::format("{}: {} {}", flag_, quote(target_.native()), why));
}

void OutputFile::check() const {
  std::error_code ignored;
  const fs::file_status status = fs::status(target_, ignored);
  if (fs::is_character_file(status) || fs::is_fifo(status) || fs::is_socket(status)) return;
  if (fs::is_directory(status)) refuse("is a folder; name a file");
  const fs::path file = behind_links(target_);
  if (!fs::is_directory(file.parent_path(), ignored)) refuse("is in a folder that does not exist");
  if (looks_like_a_trace(kind_) && !fs::exists(status) && is_input(file.parent_path()))
    refuse("is in the folder being read, and would pass for one of its traces; name a file outside it");
  if (!fs::exists(status)) return;

  check_inputs();
  const bool empty = fs::is_regular_file(status) && fs::is_empty(file, ignored);
  if (!empty && !is_output_of_kind(file, kind_)) {
    refuse(
        "exists, and is no earlier output of this kind, so it stays. Name another file, or remove it first");
  }
  if (is_report_of_result_folder(target_) || is_report_of_result_folder(file))
    refuse("belongs to a result folder, which is never overwritten; name another file");
  if (access(file.c_str(), W_OK) != 0)
    refuse("cannot be replaced: " + std::generic_category().message(errno));
}

bool OutputFile::is_input(const fs::path& path) const {
  std::error_code ignored;
  return std::ranges::any_of(inputs_,
                             [&](const fs::path& input) { return fs::equivalent(input, path, ignored); });
}

void OutputFile::check_inputs() const {
  std::error_code ignored;
  if (is_input(target_)) refuse("is one of the inputs; name another file");
  for (const fs::path& file : {fs::absolute(target_), behind_links(target_)}) {
    for (fs::path folder = fs::canonical(file.parent_path(), ignored); folder.has_relative_path();
         folder = folder.parent_path()) {
      if (is_input(folder)) refuse("already exists in the folder being read; name another file");
      if (!looks_like_a_trace(kind_)) break;  // Only traces are looked for in subfolders.
    }
  }
}

void OutputFile::require_apart_from(const OutputFile& other) const {
  if (!wanted() || !other.wanted() || is_standard_output() != other.is_standard_output()) return;
  if (behind_links(target_) == behind_links(other.target_))
    refuse(fmt::format("and {} are the same file; name another", other.flag_));
}

void OutputFile::write(std::string_view bytes) const {
  write([&](const Sink& sink) { sink(bytes); });
}

void OutputFile::write(const std::function<void(const Sink&)>& produce) const {
  if (!wanted()) return;
  if (is_standard_output()) return produce(print);
  check();
  std::error_code ignored;
  if (fs::is_other(target_, ignored)) {  // A pipe cannot be replaced, or opened twice.
    std::string text;
    produce([&](std::string_view bytes) { text += bytes; });
    return write_file(target_, text);
  }
  AtomicFile file(target_);
  produce([&](std::string_view bytes) { file.write(bytes); });
  file.commit();
}

}  // namespace scalescope::cli
