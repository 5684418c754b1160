#pragma once

// B against A: is it slower, and what moved? docs/reference/comparing.md explains the statistics.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/model/report.h"

namespace scalescope::reports {

class Ledger;

inline constexpr double default_threshold = 0.05;

enum class SpeedChange : uint8_t { faster, same, undecided, slower };
std::string_view name_of(SpeedChange change);

struct RunComparison {
  SpeedChange change = SpeedChange::undecided;
  bool per_sample = false;      // Whether samples are compared; with a batch unknown, steps are.
  std::optional<double> ratio;  // B's time over A's; none if either has no step time.
  Interval ci95;                // The ratio's interval.
  /// The time of a step on the average device. With `per_sample`, B's are scaled to a step of A's batch.
  PerBucket<double> a_ns;
  PerBucket<double> b_ns;
  std::vector<Bucket> moved;  // The buckets that changed by 1% of a step or more, the largest change first.
  std::vector<std::string> warnings;
};

/// `threshold` is the share by which times may differ and be the same. The interval is widened so that
/// it holds for `pairs` comparisons together.
RunComparison compare_runs(const Run& a, const Run& b, double threshold = default_threshold,
                           size_t pairs = 1);

/// "B is slower: it takes 1.12x (1.08-1.16) A's time per sample."
std::string comparison_sentence(const RunComparison& comparison);

struct RunPair {
  size_t a = 0;  // Indices into each report's runs.
  size_t b = 0;
  RunComparison comparison;
};

struct Comparison {
  double threshold = default_threshold;
  std::vector<RunPair> pairs;
  std::vector<size_t> only_in_a;
  std::vector<size_t> only_in_b;
  std::vector<std::string> gaps;  // Sentences: what failed in B, and what A measured and B did not.

  /// The worst of the pairs; faster if some are and the others are the same.
  SpeedChange change() const;
  /// The pair that changed most among those with the overall verdict. There must be a pair.
  const RunPair& deciding_pair() const;
};

/// Pairs the runs that have the same devices, fix and options, or else the only run of each report.
Comparison compare_reports(const Report& a, const Report& b, double threshold = default_threshold);

/// "rate 0.1 -> 0.2" for each option that both runs state and that differs.
std::vector<std::string> differing_options(const RunLabel& a, const RunLabel& b);

/// One name's kernels and collectives within the steps, per step on the average device that works.
struct KernelChange {
  std::string name;
  double a_ns = 0;
  double b_ns = 0;
  double a_calls = 0;
  double b_calls = 0;
};

/// The `count` kernels that take the most time in either trace, the largest change first.
std::vector<KernelChange> compare_kernels(const Ledger& a, const Ledger& b, size_t count = 10);

}  // namespace scalescope::reports
