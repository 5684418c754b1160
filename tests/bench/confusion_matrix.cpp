// Prints the tables of docs/figures.md: planted against diagnosed cause, over seeded simulated jobs.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <span>

#include <vector>
#include "support/error.h"
#include "tests/scenarios/planted/diagnose.h"

namespace scalescope::test {
namespace {

/// It has a row and a column for each planted cause, and a last one for none of them.
class Matrix {
 public:
  void add(size_t index, const PlantedJob& planted, const reports::Run& run) {
    const bool right = is_right(planted, run);
    const size_t found = run.findings.empty() ? none_ : index_of(run.findings.front().cause);
    size_t row = is_healthy(planted) ? none_ : index_of(planted.faults.front().cause);
    if (right) row = found;  // Either of two faults that cost about the same.
    ++counts_[row][found];
    right_[row] += right ? 1 : 0;
    if (right) return;
    std::string findings;
    for (const reports::Finding& finding : run.findings)
      findings += fmt::format(" {} {:.0f}% {}", finding.cause, 100 * finding.share, finding.culprits);
    misses_ +=
        fmt::format("- Job {}, {}:{}\n", index, planted.describe(), findings.empty() ? " nothing" : findings);
  }

  void print(std::string_view title) const {
    fmt::print("\n### {}\n\n| Costliest fault |", title);
    for (size_t column = 0; column < none_; ++column) fmt::print(" {} |", column + 1);
    fmt::print(" none | Right |\n|---|");
    for (size_t column = 0; column < none_ + 2; ++column) fmt::print("---|");
    for (size_t row = 0; row < none_; ++row) print_row(fmt::format("{} `{}`", row + 1, causes_[row]), row);
    print_row("healthy", none_);
    fmt::print("\n\n{}", misses_);
  }

 private:
  size_t index_of(std::string_view cause) const {
    return static_cast<size_t>(std::ranges::find(causes_, cause) - causes_.begin());
  }

  void print_row(std::string_view name, size_t row) const {
    int jobs = 0;
    fmt::print("\n| {} |", name);
    for (const int count : counts_[row]) {
      fmt::print("{} |", count > 0 ? fmt::format(" {}", count) : "");
      jobs += count;
    }
    fmt::print(" {} of {} |", right_[row], jobs);
  }

  std::vector<std::string_view> causes_ = planted_causes();
  size_t none_ = causes_.size();
  std::vector<std::vector<int>> counts_{none_ + 1, std::vector<int>(none_ + 1)};
  std::vector<int> right_ = std::vector<int>(none_ + 1);
  std::string misses_;
};

/// How many jobs are right, by what their costliest fault costs.
class Scores {
 public:
  void add(const PlantedJob& planted, std::span<const reports::Run> runs) {
    const auto band = static_cast<size_t>(std::ranges::upper_bound(band_ends, planted.faults.front().cost) -
                                          band_ends.begin());
    for (const size_t row : {band, is_healthy(planted) ? all_healthy : all_faulty}) {
      ++jobs_[row];
      for (size_t form = 0; form < runs.size(); ++form)
        right_[row][form] += is_right(planted, runs[form]) ? 1 : 0;
    }
  }

  void print() const {
    fmt::print("| The costliest fault | Jobs | {} |\n|---|---|---|---|---|---|\n",
               fmt::join(trace_forms, " | "));
    for (size_t row = 0; row < titles.size(); ++row) {
      fmt::print("| {} | {} |", titles[row], jobs_[row]);
      for (const int right : right_[row])
        fmt::print(" {} ({:.0f}%) |", right, 100.0 * right / std::max(jobs_[row], 1));
      fmt::print("\n");
    }
  }

 private:
  static constexpr std::array band_ends{0.03, reports::min_finding_share, 0.10, 0.25};
  static constexpr std::array titles{"Under 3%",    "3% to 5%",        "5% to 10%",           "10% to 25%",
                                     "25% or more", "**All healthy**", "**All with a fault**"};
  static constexpr size_t all_healthy = band_ends.size() + 1;
  static constexpr size_t all_faulty = all_healthy + 1;

  std::array<int, titles.size()> jobs_{};
  std::array<std::array<int, trace_forms.size()>, titles.size()> right_{};
};

void print_matrices(std::span<char*> words) {
  if (words.size() < 3 || words.size() > 4) throw InputError("usage: confusion_matrix SEED DRAWS [FIRST]");
  const auto seed = static_cast<uint64_t>(scenarios::parse_whole("SEED", words[1], 0, 1e9));
  const int64_t draws = scenarios::parse_whole("DRAWS", words[2], 1, 1e6);
  const int64_t first = words.size() > 3 ? scenarios::parse_whole("FIRST", words[3], 0, 1e6) : 0;
  Scores scores;
  Matrix matrix;
  int impossible = 0;
  for (auto index = static_cast<size_t>(first); index < static_cast<size_t>(first + draws); ++index) {
    const std::optional<PlantedJob> planted = plant_job(seed, index);
    if (!planted) {
      ++impossible;
      continue;
    }
    const auto runs = diagnose(*planted);
    scores.add(*planted, runs);
    matrix.add(index, *planted, runs[noisy_form]);
  }
  fmt::print("{} of {} draws cannot run, and have no trace.\n\n", impossible, draws);
  scores.print();
  matrix.print(trace_forms[noisy_form]);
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
