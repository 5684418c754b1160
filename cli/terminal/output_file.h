#pragma once

// The one guard of every file that a flag names for output.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace scalescope::cli {

enum class OutputKind : uint8_t {
  report,
  explanation,  // A report, or what `explain` says of a log of nccl-tests.
  comparison,
  estimate,
  plan,
  listing,
  checkup,
  profile,
  chrome,
  csv,
  html,
  markdown,
  screenshot,
  rows,
  sqlite,
};

/// Where one output goes. It may replace an empty file or an earlier output of its own kind, and never an
/// input or the report of a result folder. Pipes and terminals are written in place.
class OutputFile {
 public:
  using Sink = std::function<void(std::string_view)>;

  /// An output that was not asked for.
  OutputFile() = default;
  /// `target` is a path, "-" for standard output, or empty if the flag was not given. `inputs` are the files
  /// and folders that the command reads. Throws InputError, so that a refusal comes before the work.
  OutputFile(std::string flag, std::filesystem::path target, OutputKind kind,
             std::vector<std::filesystem::path> inputs = {});

  bool wanted() const { return !target_.empty(); }
  bool is_standard_output() const { return target_ == "-"; }
  const std::filesystem::path& path() const { return target_; }

  /// Throws InputError if both outputs of one command would go to one place.
  void require_apart_from(const OutputFile& other) const;

  /// The file appears whole or not at all. Throws InputError if something that must stay has appeared in its
  /// place meanwhile, and RunError if it cannot be written.
  void write(std::string_view bytes) const;
  void write(const std::function<void(const Sink&)>& produce) const;

 private:
  void check() const;
  void check_inputs() const;
  bool is_input(const std::filesystem::path& path) const;
  [[noreturn]] void refuse(std::string_view why) const;

  std::string flag_;
  std::filesystem::path target_;
  OutputKind kind_ = OutputKind::report;
  std::vector<std::filesystem::path> inputs_;
};

}  // namespace scalescope::cli
