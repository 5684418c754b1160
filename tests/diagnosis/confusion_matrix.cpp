// Prints the matrices of docs/diagnosis.md: planted against diagnosed cause, over seeded simulated jobs.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <span>

#include "support/error.h"
#include "tests/diagnosis/diagnose.h"

namespace scalescope::test {
namespace {

/// The causes that cost time, then "none".
constexpr size_t none = static_cast<size_t>(reports::Cause::fewer_updates);

class Matrix {
 public:
  void add(size_t index, const PlantedJob& planted, const reports::Run& run) {
    const bool right = is_right(planted, run);
    const size_t found = run.findings.empty() ? none : static_cast<size_t>(run.findings.front().cause);
    size_t row = planted.faults.empty() ? none : static_cast<size_t>(planted.faults.front().cause);
    if (right) row = found;  // Either of two faults that cost about the same.
    ++counts_[row][found];
    right_[row] += right ? 1 : 0;
    if (planted.faults.size() == 2) {
      ++pairs_;
      const auto is_found = [&](const PlantedFault& fault) {
        return std::ranges::count(run.findings, fault.cause, &reports::Finding::cause) > 0;
      };
      both_found_ += std::ranges::all_of(planted.faults, is_found) ? 1 : 0;
    }
    if (right) return;
    std::string findings;
    for (const reports::Finding& finding : run.findings)
      findings +=
          fmt::format(" {} {:.0f}% {}", name_of(finding.cause), 100 * finding.share, finding.culprits);
    misses_ +=
        fmt::format("- Job {}, {}:{}\n", index, planted.describe(), findings.empty() ? " nothing" : findings);
  }

  void print(std::string_view title) const {
    fmt::print("\n### {}\n\n| Planted |", title);
    for (size_t column = 0; column < none; ++column) fmt::print(" {} |", column + 1);
    fmt::print(" none | Right |\n|---|");
    for (size_t column = 0; column < none + 2; ++column) fmt::print("---|");
    int faulty = 0;
    int right = 0;
    for (size_t row = 0; row < none; ++row) {
      faulty += print_row(fmt::format("{} `{}`", row + 1, name_of(static_cast<reports::Cause>(row))), row);
      right += right_[row];
    }
    const int healthy = print_row("healthy", none);
    fmt::print(
        "\n\nRight in {} of {} jobs with a fault ({:.1f}%). {} of {} healthy jobs get a finding. Both faults "
        "are "
        "found in {} of {} jobs with two.\n\n{}",
        right, faulty, 100.0 * right / std::max(faulty, 1), healthy - right_[none], healthy, both_found_,
        pairs_, misses_);
  }

 private:
  int print_row(std::string_view name, size_t row) const {
    int jobs = 0;
    fmt::print("\n| {} |", name);
    for (const int count : counts_[row]) {
      fmt::print("{} |", count > 0 ? fmt::format(" {}", count) : "");
      jobs += count;
    }
    fmt::print(" {} of {} |", right_[row], jobs);
    return jobs;
  }

  std::array<std::array<int, none + 1>, none + 1> counts_{};
  std::array<int, none + 1> right_{};
  int pairs_ = 0;
  int both_found_ = 0;
  std::string misses_;
};

void print_matrices(std::span<char*> words) {
  if (words.size() < 3 || words.size() > 4) throw InputError("usage: confusion_matrix SEED JOBS [FIRST]");
  const auto seed = static_cast<uint64_t>(scenarios::parse_whole("SEED", words[1], 0, 1e9));
  const int64_t jobs = scenarios::parse_whole("JOBS", words[2], 1, 1e6);
  const int64_t first = words.size() > 3 ? scenarios::parse_whole("FIRST", words[3], 0, 1e6) : 0;
  Matrix named;
  Matrix stripped;
  for (auto index = static_cast<size_t>(first); index < static_cast<size_t>(first + jobs); ++index) {
    const PlantedJob planted = plant_job(seed, index);
    const Diagnoses diagnoses = diagnose(planted);
    named.add(index, planted, diagnoses.named);
    stripped.add(index, planted, diagnoses.stripped);
  }
  named.print("With our range names");
  stripped.print("With the ranges taken out");
}

}  // namespace
}  // namespace scalescope::test

int main(int count, char** words) {
  try {
    scalescope::test::print_matrices({words, static_cast<size_t>(count)});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
