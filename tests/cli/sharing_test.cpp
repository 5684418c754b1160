#include "support/shell.h"
#include "tests/cli/program.h"

namespace scalescope::cli {
namespace {

using testing::HasSubstr;

class Sharing : public ProgramTest {
 protected:
  Json train(const std::string& options) const {
    return program(
               "run data-parallel --backend cpu --set model.width=2 --set global_batch=6 --set "
               "dataset_size=16 "
               "--set steps=3 --json - " +
               options)
        .json();
  }

  /// A run for each entry, on one more device than the last.
  void write_report(const std::string& name, const std::vector<int>& step_ns) const {
    Json runs = Json::array();
    for (const int ns : step_ns) {
      runs.push_back({{"name", "run " + std::to_string(runs.size() + 1)},
                      {"source", "sim"},
                      {"devices", runs.size() + 1},
                      {"step_ns", {{"mean", ns}, {"samples", {ns - 1, ns + 1, ns}}}}});
    }
    folder.write(name, to_text({{"runs", runs}, {"schema", "scalescope.report/1"}}));
  }
};

TEST_F(Sharing, CompareIsAGate) {
  write_report("a", {1000, 1000});
  write_report("b", {1000, 1100});
  const Result slower = program("compare a b --json -");
  EXPECT_EQ(slower.status, 1);
  EXPECT_EQ(slower.json()["pairs"][1]["verdict"], "slower");
  EXPECT_THAT(slower.err, HasSubstr("B is slower: it takes 1.10x"));
  EXPECT_EQ(program("compare b a").status, 0);
  EXPECT_EQ(program("compare a b --threshold 15%").status, 0);
  EXPECT_EQ(shell("cat a | \"$S\" compare /dev/stdin a").status, 0);
  for (const std::string bad : {"--threshold -1", "--threshold nan", "--threshold ''", "--json a", "c"})
    EXPECT_EQ(program("compare a b " + bad).status, 2) << bad;
}

TEST_F(Sharing, AMissingRunFailsTheGate) {
  write_report("a", {1000, 1000});
  write_report("b", {1000});
  write_report("none", {});
  const Result result = program("compare a b");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, HasSubstr("run 2 is unmatched"));
  EXPECT_EQ(program("compare a b --allow-missing").status, 0);
  EXPECT_EQ(program("compare b a").status, 0);
  EXPECT_EQ(program("compare a none --allow-missing").status, 2);
}

TEST_F(Sharing, TheChromeExportOfEachAggregationGivesItsLedger) {
  const Json runs = train("--devices 2 --set aggregation=allreduce,tower,host --out r")["runs"];
  ASSERT_EQ(runs.size(), 3);
  for (const Json& run : runs) {
    ASSERT_EQ(program("export r --chrome t.json --run " + shell_word(run["name"].get<std::string>())).status,
              0);
    const Json read = shell("gzip -f t.json && \"$S\" explain t.json.gz --json -").json()["runs"][0];
    for (const char* field : {"ledger", "source", "samples_per_s", "defects"})
      EXPECT_EQ(read[field], run[field]);
  }
}

TEST_F(Sharing, ExportReplacesNoInputAndSurvivesMovedTraces) {
  const std::string trace = "r/" + train("--devices 1 --out r")["runs"][0]["trace"].get<std::string>();
  EXPECT_THAT(program("compare r " + trace).out, HasSubstr("Heaviest kernels"));
  for (const std::string& bad :
       std::vector<std::string>{"--html r/report.json", "--csv " + trace, "--csv x --html ./x", "--csv no/x",
                                "--csv x --run 2", ""})
    EXPECT_EQ(program("export r " + bad).status, 2) << bad;

  std::filesystem::remove(folder.path() / trace);
  EXPECT_THAT(program("export r --html -").out, HasSubstr("One typical step"));
  EXPECT_THAT(program("export r --chrome x").err, HasSubstr("is no longer at"));
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "x"));
}

}  // namespace
}  // namespace scalescope::cli
