#include <gmock/gmock.h>

#include <algorithm>

#include "reports/present/export/csv.h"
#include "reports/present/export/markdown.h"
#include "reports/present/html/comparison_page.h"
#include "reports/present/html/page.h"
#include "reports/present/terminal/comparison.h"
#include "reports/present/terminal/summary.h"
#include "support/text/text.h"
#include "tests/reports/samples.h"

namespace scalescope::test {
namespace {

using reports::TerminalColours;
using testing::HasSubstr;
using testing::Not;

const std::string hostile = "=1+</title><script>x('\"&{0}%s,\r\n\x1b[2J\xff";

TEST(Html, ShowsTheOverviewAndLoadsNothing) {
  const std::string html = to_html_text(sweep_report());
  for (const char* part : {"2 devices deliver 1.25.", ">measured on CPU threads</span>", "One typical step",
                           "Speed-up", ">-0.75<", "exposed-communication on all devices", "Up to 1.50x",
                           "Failed: plain 4", "prefers-color-scheme"}) {
    EXPECT_THAT(html, HasSubstr(part));
  }
  EXPECT_THAT(html, Not(testing::ContainsRegex("<script|src=|href=|url\\(")));
  EXPECT_THAT(reports::to_html_text({}), HasSubstr("No run finished"));
}

TEST(Html, ShowsTheAnswerTheCodeAndWhatWasLearned) {
  const std::string html = to_html_text(sweep_report());
  for (const char* part :
       {"Use 2 GPUs: 100 samples/s simulated", "<dt>PyTorch</dt><dd><pre>first<br>  plain<br></pre>",
        "158 iterations, 2.5 epochs", "plain against updates", "plain against samples",
        "plain against seconds", "class='seed'", "3.00 GB of 8.00 GB on device 0, the fullest"}) {
    EXPECT_THAT(html, HasSubstr(part));
  }
  EXPECT_THAT(html, Not(testing::ContainsRegex("nan[^o]")));
}

TEST(Html, PlotsAFixAgainstTheBaselineOfTheUnfixedRun) {
  reports::Report report = sweep_report();
  report.runs[2].scaling.value().speedup = 1.9;  // As against a baseline of its own.
  EXPECT_THAT(to_html_text(report), HasSubstr("plain: <b>1.54</b>"));
}

TEST(Html, NamesAddNoMarkup) {
  const std::string plain = to_html_text(sweep_report());
  const std::string html = to_html_text(sweep_report_saying(hostile));
  for (const char symbol : std::string_view("<>'\"\n\r\x1b\xff"))
    EXPECT_EQ(std::ranges::count(html, symbol), std::ranges::count(plain, symbol)) << symbol;
  EXPECT_THAT(html, HasSubstr("&#60;script&#62;x(&#39;&#34;&#38;{0}%s"));
}

TEST(Comparison, NamesAddNoMarkupToItsPageOrItsComment) {
  const auto both_of = [](const std::string& name) {
    const reports::Report report = sweep_report_saying(name);
    reports::ComparedReports compared{
        report, report, compare_reports(report, report), {{name, 1, 2}}, {name}};
    return std::pair(to_html_text(compared, nullptr, nullptr, "1", name), to_markdown_text(compared));
  };
  const auto [plain_page, plain_comment] = both_of("plain");
  EXPECT_EQ(std::ranges::count(both_of(hostile).first, '<'), std::ranges::count(plain_page, '<'));
  const std::string comment = both_of("a|<b>`*\n[c](http://d) @e #1").second;
  EXPECT_EQ(std::ranges::count(comment, '\n'), std::ranges::count(plain_comment, '\n'));
  EXPECT_THAT(comment, HasSubstr(R"(| a\|\<b\>\`\*?\[c\](http:/&#8203;/d) @&#8203;e \#&#8203;1 |)"));
}

TEST(Csv, HasARowForEachRunAndFailure) {
  const std::vector<std::string> lines = split(to_csv_text(sweep_report()), '\n');
  ASSERT_EQ(lines.size(), 6);
  const std::vector<std::string> columns = split(trim(lines[0]), ',');
  const auto cell = [&](size_t line, std::string_view column) {
    EXPECT_TRUE(lines[line].ends_with('\r'));
    EXPECT_EQ(split(lines[line], ',').size(), columns.size());
    return split(trim(lines[line]), ',')
        .at(static_cast<size_t>(std::ranges::find(columns, column) - columns.begin()));
  };
  EXPECT_EQ(cell(1, "speedup"), "");
  EXPECT_EQ(cell(2, "speedup"), "1.25");
  EXPECT_EQ(cell(2, "transfer_ms"), "6");
  EXPECT_EQ(cell(2, "config.plain"), "-2");
  EXPECT_EQ(cell(2, "total_updates"), "158");
  EXPECT_EQ(cell(2, "final"), "0.6");
  EXPECT_EQ(cell(2, "seconds_to_target"), "0.2");
  EXPECT_EQ(cell(2, "peak_memory_bytes"), "3000000000");
  EXPECT_EQ(cell(4, "verdict"), "failed");
}

TEST(Csv, NamesStayTextInOneCell) {
  const std::string csv = to_csv_text(sweep_report_saying(hostile));
  EXPECT_EQ(std::ranges::count(csv, '\n'), 5);
  EXPECT_THAT(csv, HasSubstr("\r\n\"'=1+</title><script>x('\"\"&{0}%s,???[2J? 1\",cpu,"));
  for (const std::string formula : {"+1", "-1", "@SUM(A1)", " =1"})
    EXPECT_THAT(to_csv_text(sweep_report_saying(formula)), HasSubstr("\n'" + formula));
}

TEST(ComparisonText, IsSafeForATerminal) {
  const reports::Report report = sweep_report_saying(hostile);
  const reports::ComparedReports compared{report, report, compare_reports(report, report), {{hostile, 1, 2}}};
  for (const std::string& line : split(to_comparison_text(compared), '\n'))
    EXPECT_EQ(printable(line, 100), line);
}

TEST(TerminalColour, FollowsTheEnvironment) {
  EXPECT_EQ(reports::terminal_colours("xterm", "", ""), TerminalColours::indexed);
  EXPECT_EQ(reports::terminal_colours("xterm", "truecolor", ""), TerminalColours::exact);
  EXPECT_EQ(reports::terminal_colours("xterm", "truecolor", "1"), TerminalColours::none);
  EXPECT_EQ(reports::terminal_colours("dumb", "truecolor", ""), TerminalColours::none);
}

TEST(TerminalColour, PaintsTheTimelineAndChangesNoText) {
  reports::Report report = sweep_report();
  report.runs[report.lead].learning.reset();  // It would take the timeline's room.
  std::string text = to_summary_text(report, TerminalColours::exact);
  EXPECT_THAT(text, HasSubstr("dev0    \x1b[48;2;42;128;200;38;2;255;255;255m###"));
  for (size_t at = 0; (at = text.find('\x1b')) != std::string::npos;)
    text.erase(at, text.find('m', at) - at + 1);
  EXPECT_EQ(text, to_summary_text(report));
}

}  // namespace
}  // namespace scalescope::test
