#include <gmock/gmock.h>

#include "tests/cli/program.h"

namespace scalescope::cli {
namespace {

using testing::HasSubstr;

class QueryCommand : public ProgramTest {
 protected:
  void SetUp() override {
    ASSERT_EQ(program("run straggler --backend sim --devices 1,2 --fix all --out out").status, 0);
  }
};

TEST_F(QueryCommand, GivesRowObjectsForEveryRunOrForOne) {
  const Json report = read_json_file(folder.path() / "out/report.json");
  const std::string sql =
      "'SELECT run, sum(total_ns) AS ns, NULL AS none FROM steps GROUP BY run ORDER BY min(rowid)'";
  const Json rows = program("query out " + sql + " --json -").json();
  ASSERT_EQ(rows.size(), report["runs"].size());
  for (size_t run = 0; run < rows.size(); ++run) {
    int64_t total_ns = 0;
    for (const Json& row : report["runs"][run]["ledger"]) total_ns += row["total_ns"].get<int64_t>();
    EXPECT_EQ(rows[run], Json({{"run", report["runs"][run]["name"]}, {"ns", total_ns}, {"none", nullptr}}));
  }
  EXPECT_EQ(program("query out " + sql + " --json - --run 2").json(), Json::array({rows[1]}));
  EXPECT_EQ(program("query out 'SELECT 1 WHERE 0' --json -").json(), Json::array());
  EXPECT_EQ(program("query out \"SELECT 'a,b' AS [x], 1.5 AS y, x'0AFF' AS [z]\"").out,
            "x      y  z\na,b  1.5  0AFF\n");
  EXPECT_THAT(program("query out 'SELECT 1 AS a, 2 AS a' --json -").err,
              HasSubstr("two columns are named 'a'"));
}

TEST_F(QueryCommand, ReadsExportedTablesAlikeAndLeavesThemUnchanged) {
  ASSERT_EQ(program("export out --sqlite tables.db").status, 0);
  const std::string before = read_file(folder.path() / "tables.db", 100'000'000);
  for (const std::string table : {"runs", "devices", "findings", "steps", "kernels", "collectives", "slices"})
    EXPECT_EQ(program("query tables.db 'SELECT * FROM " + table + "'").out,
              program("query out 'SELECT * FROM " + table + "'").out)
        << table;
  EXPECT_EQ(program("query tables.db 'DELETE FROM steps'").status, 2);
  EXPECT_EQ(read_file(folder.path() / "tables.db", 100'000'000), before);
}

TEST_F(QueryCommand, ReplacesOnlyItsOwnOutputs) {
  folder.write("trace.json", "[\n{\"ph\": \"X\"}\n]\n");
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(program("export out --sqlite tables.db").status, 0);
    EXPECT_EQ(program("query out 'SELECT 1' --json rows.json").status, 0);
  }
  EXPECT_THAT(program("query out 'SELECT 1' --json trace.json").err,
              HasSubstr("is no earlier output of this kind"));
  EXPECT_THAT(program("export out --sqlite trace.json").err, HasSubstr("is no earlier output of this kind"));
}

TEST_F(QueryCommand, NeedsTracesOnlyForTheTablesThatComeFromThem) {
  ASSERT_EQ(shell("rm out/*.scope").status, 0);
  EXPECT_THAT(program("query out 'SELECT cause FROM findings'").out, HasSubstr("straggler"));
  for (const char* arguments : {"query out 'SELECT count(*) FROM slices'", "export out --sqlite tables.db"}) {
    const Result result = program(arguments);
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr("is no longer at"));
  }
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "tables.db"));
}

TEST_F(QueryCommand, CompareWritesItsCommentToAFileOrToStandardOutput) {
  const Result printed = program("compare --markdown out out");
  EXPECT_THAT(printed.out, testing::StartsWith("<!-- scalescope compare -->\n### scalescope: passed\n"));
  EXPECT_EQ(program("compare out out --markdown").out, printed.out);
  const Result failed = program("compare out out --min-efficiency 99 --markdown comment.md --html page.html");
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.out, HasSubstr("Failing because"));
  EXPECT_THAT(read_file(folder.path() / "comment.md", 65'536), HasSubstr("### scalescope: failed"));
  EXPECT_THAT(read_file(folder.path() / "page.html", 10'000'000), HasSubstr("A typical step of each"));
}

}  // namespace
}  // namespace scalescope::cli
