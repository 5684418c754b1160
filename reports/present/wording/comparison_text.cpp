#include "reports/present/wording/comparison_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "reports/model/phrases.h"
#include "reports/present/charts/palette.h"
#include "reports/present/wording/headline.h"
#include "support/text/text.h"

namespace scalescope::reports {
namespace {

std::string signed_duration(double ns) {
  return (ns > 0 ? "+" : "") + format_duration(ns);
}

TableRow change_row(std::string name, double a_ns, double b_ns) {
  return {std::move(name), format_duration(a_ns), format_duration(b_ns), signed_duration(b_ns - a_ns)};
}

std::vector<TableRow> unless_only_headings(std::vector<TableRow> rows) {
  if (rows.size() == 1) rows.clear();
  return rows;
}

std::string cost_in(const Run& run, const std::string& cause) {
  const auto finding = std::ranges::find(run.findings, cause, &Finding::cause);
  if (finding == run.findings.end()) return "not found";
  return costs_no_time(*finding) ? "found" : cost_phrase(run, *finding);
}

}  // namespace

std::vector<TableRow> pair_rows(const ComparedReports& compared) {
  if (compared.comparison.pairs.size() < 2) return {};
  std::vector<TableRow> rows{{"", "B is", "B / A", "interval", "moved most"}};
  for (const RunPair& pair : compared.comparison.pairs) {
    const RunComparison& each = pair.comparison;
    const bool bounded = each.ci95.from != Spread::none;
    const std::string moved =
        each.moved.empty()
            ? ""
            : fmt::format("{} {}", name_of(each.moved.front()),
                          signed_duration(each.b_ns[each.moved.front()] - each.a_ns[each.moved.front()]));
    rows.push_back({compared.a.runs[pair.a].label.name, std::string(name_of(each.change)),
                    each.ratio ? fmt::format("{:.2f}", *each.ratio) : "",
                    bounded ? fmt::format("{:.2f}-{:.2f}", each.ci95.low, each.ci95.high) : "", moved});
  }
  return rows;
}

std::vector<TableRow> moved_bucket_rows(const ComparedReports& compared) {
  const RunPair& pair = compared.comparison.deciding_pair();
  const RunComparison& comparison = pair.comparison;
  const bool scaled =
      comparison.per_sample && compared.a.runs[pair.a].global_batch != compared.b.runs[pair.b].global_batch;
  std::vector<TableRow> rows{
      {scaled ? "Buckets that moved, per device for A's batch" : "Buckets that moved, per device and step",
       "A", "B", "change"}};
  for (const Bucket bucket : comparison.moved)
    rows.push_back(change_row(fmt::format("{} ({})", name_of(bucket), label_of(bucket)),
                              comparison.a_ns[bucket], comparison.b_ns[bucket]));
  return unless_only_headings(std::move(rows));
}

std::vector<TableRow> kernel_change_rows(const ComparedReports& compared, size_t most) {
  std::vector<TableRow> rows{{"Heaviest kernels, per device and step", "A", "B", "change"}};
  for (size_t index = 0; index < std::min(compared.kernels.size(), most); ++index)
    rows.push_back(
        change_row(compared.kernels[index].name, compared.kernels[index].a_ns, compared.kernels[index].b_ns));
  return unless_only_headings(std::move(rows));
}

std::vector<TableRow> cause_change_rows(const ComparedReports& compared) {
  const Run& a = compared.a.runs[compared.comparison.deciding_pair().a];
  const Run& b = compared.b.runs[compared.comparison.deciding_pair().b];
  std::vector<TableRow> rows{{"Causes", "A", "B"}};
  std::set<std::string> listed;
  for (const Run* run : {&b, &a}) {
    for (const Finding& finding : run->findings) {
      if (listed.insert(finding.cause).second)
        rows.push_back({cause_names(finding), cost_in(a, finding.cause), cost_in(b, finding.cause)});
    }
  }
  return unless_only_headings(std::move(rows));
}

std::vector<std::string> warnings_of(const Comparison& comparison) {
  std::set<std::string> warnings;
  for (const RunPair& pair : comparison.pairs)
    warnings.insert(pair.comparison.warnings.begin(), pair.comparison.warnings.end());
  return {warnings.begin(), warnings.end()};
}

std::vector<std::string> run_names(const Report& report, const std::vector<size_t>& runs) {
  std::vector<std::string> names(runs.size());
  std::ranges::transform(runs, names.begin(), [&](size_t run) { return report.runs[run].label.name; });
  return names;
}

std::vector<std::string> outcome_lines(const ComparedReports& compared) {
  const Comparison& comparison = compared.comparison;
  std::vector<std::string> lines;
  for (const std::string& warning : warnings_of(comparison)) lines.push_back("Warning: " + warning);
  for (const std::string& name : run_names(compared.b, comparison.only_in_b))
    lines.push_back("Unmatched, only in B: " + name);
  for (const std::string& gap : comparison.gaps) lines.push_back("INCOMPLETE  " + gap);
  const bool repeated = std::ranges::all_of(
      comparison.pairs, [](const RunPair& pair) { return pair.comparison.ci95.from == Spread::repeats; });
  const size_t pairs = comparison.pairs.size();
  lines.push_back(fmt::format(
      "Verdict: {}, at a threshold of {:g}%. {} from {}", name_of(comparison.change()),
      100 * comparison.threshold,
      pairs == 1 ? "The 95% interval is"
                 : fmt::format("The {} intervals hold together at 95%, and are", pairs),
      repeated ? "repeats."
               : "steps; separate runs can differ by more, so make a gate's runs with `scale --repeat`."));
  for (const std::string& reason : compared.reasons_to_fail)
    lines.push_back("Failing because " + reason + ".");
  return lines;
}

}  // namespace scalescope::reports
