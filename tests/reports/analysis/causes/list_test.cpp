// The list of causes, what has to agree with it, and the figures that their evidence is worded from.

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "reports/analysis/causes/causes.h"
#include "reports/open/results.h"
#include "support/io/files.h"
#include "support/text/text.h"
#include "tests/common/files.h"

namespace scalescope::test {
namespace {

using reports::Cause;
using reports::Figure;
using testing::ElementsAre;
using testing::Pair;
using testing::UnorderedElementsAreArray;

std::vector<std::string> causes_where(bool (*fits)(const Cause&)) {
  std::vector<std::string> names;
  for (const Cause* cause : reports::all_causes) {
    if (fits(*cause)) names.emplace_back(cause->name);
  }
  return names;
}

std::string project_text(const char* path) {
  return read_file(source_path(path), 1'000'000);
}

TEST(CauseList, EachNameFindsItsOwnCause) {
  for (const Cause* cause : reports::all_causes) {
    EXPECT_EQ(reports::find_cause(cause->name), cause);
    EXPECT_NE(cause->title, "") << cause->name;
  }
  EXPECT_EQ(reports::find_cause("gremlins"), nullptr);
}

TEST(CauseList, IsTheSchemas) {
  const auto schema = nlohmann::json::parse(project_text("schema/report-1.schema.json"));
  EXPECT_THAT(schema["$defs"]["cause"]["enum"].get<std::vector<std::string>>(),
              UnorderedElementsAreArray(causes_where([](const Cause&) { return true; })));
}

TEST(CauseList, IsTheManualsInTheSameOrder) {
  std::vector<std::string> headings = split(project_text("docs/reference/causes.md"), '\n');
  std::erase_if(headings, [](const std::string& line) { return !line.starts_with("## "); });
  ASSERT_EQ(headings.size(), reports::all_causes.size());
  for (size_t index = 0; index < headings.size(); ++index)
    EXPECT_EQ(headings[index], fmt::format("## `{}`: {}", reports::all_causes[index]->name,
                                           reports::all_causes[index]->title));
}

TEST(CauseList, AgreesWithWhatTheModelKnowsOfSchedules) {
  EXPECT_EQ(causes_where(
                [](const Cause& each) { return reports::from_schedule({.cause = std::string(each.name)}); }),
            causes_where([](const Cause& each) { return each.always_raised; }));
  EXPECT_TRUE(reports::costs_no_time({.cause = std::string(reports::causes::fewer_updates.name)}));
}

TEST(CauseList, GivesTitlesToAStoredReportThatLacksThem) {
  const TempFolder folder;
  const std::filesystem::path file =
      folder.write("report.json", R"({"schema": "scalescope.report/1", "runs": [{
    "name": "old", "source": "import", "devices": 1, "findings": [
      {"cause": "input-bound", "lost_ns_per_step": 2, "advice": "Add workers."},
      {"cause": "gremlins", "lost_ns_per_step": 1, "title": "Gremlins are at work"}]}]})");
  const std::vector<reports::Finding> findings = Results({&file, 1}).report().runs.at(0).findings;
  EXPECT_EQ(findings.at(0).title, "Batches arrive too slowly");
  EXPECT_EQ(findings.at(0).remedy.change, "Add workers.");
  EXPECT_EQ(findings.at(1).title, "Gremlins are at work");
}

TEST(Figures, AreWordedByTheUnitInTheirNameAndKeptExactly) {
  reports::Finding finding;
  say(finding, "{}, {}, {}, {}, {}, {}, {}, {}, {:.2g}, {:.2g}", Figure("a_ns", 1'234'567),
      Figure("b_bytes", 2e9), Figure("c_gbs", 2.625), Figure("d_share", 0.25), Figure("e_percent", 59.6),
      Figure("f_watts", 70), Figure("g", 1200), Figure("h", 0.75, "step"), Figure("i", 0.126),
      Figure("diverged", NAN));
  EXPECT_EQ(finding.evidence.at(0).text,
            "1.23 ms, 2.00 GB, 2.62 GB/s, 25%, 60%, 70 W, 1,200, 1 step, 0.13, nan");
  EXPECT_THAT(finding.figures,
              ElementsAre(Pair("a_ns", 1'234'567), Pair("b_bytes", 2e9), Pair("c_gbs", 2.625),
                          Pair("d_share", 0.25), Pair("e_percent", 59.6), Pair("f_watts", 70),
                          Pair("g", 1200), Pair("h", 0.75), Pair("i", 0.126)));
}

}  // namespace
}  // namespace scalescope::test
