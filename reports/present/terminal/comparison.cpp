#include "reports/present/terminal/comparison.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "reports/model/phrases.h"
#include "reports/present/wording/headline.h"
#include "support/json/json_file.h"
#include "support/text/screen.h"
#include "support/text/text.h"

namespace scalescope::reports {
namespace {

constexpr size_t max_kernels_shown = 5;

void write_changes(Screen& screen, std::vector<TableRow> rows) {
  screen.gap();
  for (size_t row = 1; row < rows.size(); ++row) rows[row].front() = "  " + fitted(rows[row].front(), 55);
  screen.table({{Align::left, 58, 0}, {Align::right, 10, 0}, {Align::right, 10, 0}, {Align::right, 11, 0}},
               rows);
}

void write_pair_table(Screen& screen, std::vector<TableRow> rows) {
  for (TableRow& row : rows) row.front() = fitted(row.front(), 42);
  screen.table({{Align::left, 42, 0},
                {Align::left, 10, 1},
                {Align::right, 6, 1},
                {Align::right, 12, 1},
                {Align::left}},
               rows);
}

void write_deciding_pair(Screen& screen, const ComparedReports& compared) {
  const RunPair& pair = compared.comparison.deciding_pair();
  for (const auto& [side, run] : {std::pair('A', &compared.a.runs[pair.a]), {'B', &compared.b.runs[pair.b]}})
    screen.line(fmt::format("{}  {}   {}   {}", side, fitted(run->label.name, 42), hardware_of(*run),
                            provenance(run->source)));
  screen.paragraph(comparison_sentence(pair.comparison));
  write_changes(screen, moved_bucket_rows(compared));
  write_changes(screen, kernel_change_rows(compared, max_kernels_shown));
}

Json pair_json(const ComparedReports& compared, const RunPair& pair) {
  const RunComparison& comparison = pair.comparison;
  Json buckets = Json::object();
  for (const Bucket bucket : all_buckets)
    buckets[std::string(name_of(bucket))] = {{"a_ns", comparison.a_ns[bucket]},
                                             {"b_ns", comparison.b_ns[bucket]}};
  Json moved = Json::array();
  for (const Bucket bucket : comparison.moved) moved.push_back(name_of(bucket));
  Json kernels = Json::array();
  if (&pair == &compared.comparison.deciding_pair()) {
    for (const KernelChange& kernel : compared.kernels) {
      kernels.push_back({{"name", kernel.name},
                         {"a_ns", kernel.a_ns},
                         {"b_ns", kernel.b_ns},
                         {"a_calls", kernel.a_calls},
                         {"b_calls", kernel.b_calls}});
    }
  }
  const Run& a = compared.a.runs[pair.a];
  const Run& b = compared.b.runs[pair.b];
  const Interval& ci95 = comparison.ci95;
  return {{"a", a.label.name},
          {"b", b.label.name},
          {"a_source", name_of(a.source)},
          {"b_source", name_of(b.source)},
          {"verdict", name_of(comparison.change)},
          {"per", comparison.per_sample ? "sample" : "step"},
          {"ratio", comparison.ratio ? Json(*comparison.ratio) : Json()},
          {"ci95", ci95.from == Spread::none ? Json() : Json::array({ci95.low, ci95.high})},
          {"ci95_from", name_of(ci95.from)},
          {"moved", moved},
          {"buckets", buckets},
          {"kernels", kernels}};
}

}  // namespace

std::string to_comparison_text(const ComparedReports& compared) {
  Screen screen;
  write_pair_table(screen, pair_rows(compared));
  screen.gap();
  write_deciding_pair(screen, compared);
  screen.gap();
  for (const std::string& line : outcome_lines(compared)) screen.paragraph(line, 0, 2);
  return screen.text();
}

std::string to_comparison_json(const ComparedReports& compared) {
  const Comparison& comparison = compared.comparison;
  Json pairs = Json::array();
  for (const RunPair& pair : comparison.pairs) pairs.push_back(pair_json(compared, pair));
  return to_text({{"schema", "scalescope.comparison/1"},
                  {"verdict", name_of(comparison.change())},
                  {"passed", compared.reasons_to_fail.empty()},
                  {"failed_because", compared.reasons_to_fail},
                  {"threshold", comparison.threshold},
                  {"pairs", pairs},
                  {"only_in_a", run_names(compared.a, comparison.only_in_a)},
                  {"only_in_b", run_names(compared.b, comparison.only_in_b)},
                  {"incomplete", comparison.gaps},
                  {"warnings", warnings_of(comparison)}});
}

}  // namespace scalescope::reports
