#include "reports/present/export/markdown.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "reports/model/phrases.h"
#include "reports/present/wording/headline.h"
#include "support/text/text.h"

namespace scalescope::reports {
namespace {

/// A comment may hold 65,536 characters.
constexpr size_t max_comment_rows = 40;
constexpr size_t max_cell_characters = 90;
constexpr size_t max_line_characters = 500;
constexpr size_t kernels_in_a_comment = 10;

/// A backslash stops markup. Mentions, references and bare links are found afterwards, so those are broken
/// with a space of no width.
std::string markdown_text(std::string_view raw, size_t most = max_line_characters) {
  const std::string text = fitted(raw, most);
  std::string escaped;
  for (size_t at = 0; at < text.size(); ++at) {
    if (std::string_view("\\`*_[]<>|&~#$").find(text[at]) != std::string_view::npos) escaped += '\\';
    escaped += text[at];
    const std::string_view so_far = std::string_view(text).substr(0, at + 1);
    if (so_far.ends_with('@') || so_far.ends_with('#') || so_far.ends_with(":/") || so_far.ends_with("www"))
      escaped += "&#8203;";
  }
  static const std::regex command(R"(\\`([a-z -]+)\\`)");  // Such words are safe as code.
  return std::regex_replace(escaped, command, "`$1`");
}

std::string markdown_table(const std::vector<TableRow>& rows) {
  std::string text;
  for (size_t row = 0; row < std::min(rows.size(), max_comment_rows + 1); ++row) {
    for (const std::string& cell : rows[row]) text += "| " + markdown_text(cell, max_cell_characters) + " ";
    text += "|\n";
    if (row == 0) text += "|:--|" + join(std::vector<std::string>(rows[0].size() - 1, "--:|"), "") + "\n";
  }
  if (rows.size() > max_comment_rows + 1)
    text += fmt::format("\n{} more are in the JSON.\n", rows.size() - max_comment_rows - 1);
  return text.empty() ? text : "\n" + text;
}

std::string folded(std::string_view summary, const std::string& content) {
  return content.empty()
             ? ""
             : fmt::format("\n<details><summary>{}</summary>\n{}\n</details>\n", summary, content);
}

TableRow side_row(std::string_view side, const Run& run) {
  return {fmt::format("{}: {}", side, run.label.name), hardware_of(run), std::string(provenance(run.source)),
          run.step_ns ? format_duration(run.step_ns->mean) : "",
          run.scaling ? fmt::format("{:.2f} of {}", run.scaling->speedup, run.devices) : ""};
}

}  // namespace

std::string to_markdown_text(const ComparedReports& compared) {
  const RunPair& pair = compared.comparison.deciding_pair();
  const Run& a = compared.a.runs[pair.a];
  const Run& b = compared.b.runs[pair.b];
  std::string text = fmt::format("{}### scalescope: {}\n\n**{}**\n", markdown_marker,
                                 compared.reasons_to_fail.empty() ? "passed" : "failed",
                                 markdown_text(comparison_sentence(pair.comparison)));
  std::vector<TableRow> sides{
      {"Run", "Devices", "Source", "Step", "Delivers"}, side_row("A", a), side_row("B", b)};
  std::vector<TableColumn> columns(sides.front().size());
  drop_empty_columns(columns, sides);
  text += markdown_table(sides) + markdown_table(moved_bucket_rows(compared)) +
          markdown_table(cause_change_rows(compared));
  for (const Finding& finding : b.findings) {
    if (std::ranges::count(a.findings, finding.cause, &Finding::cause) > 0) continue;
    text += fmt::format("\n**New in B:** {}. {}\n", markdown_text(finding.title),
                        markdown_text(trim(where_sentence(finding) + " " + finding.remedy.change)));
  }
  text += folded("All runs", markdown_table(pair_rows(compared)));
  text += folded("Kernels", markdown_table(kernel_change_rows(compared, kernels_in_a_comment)));
  // The verdict and the reasons to fail come last, so those are the lines to keep.
  const std::vector<std::string> lines = outcome_lines(compared);
  if (lines.size() > max_comment_rows)
    text += fmt::format("\n{} more remarks are in the JSON.\n", lines.size() - max_comment_rows);
  for (size_t line = lines.size() - std::min(lines.size(), max_comment_rows); line < lines.size(); ++line)
    text += "\n" + markdown_text(lines[line]) + "\n";
  return text;
}

}  // namespace scalescope::reports
