// The guard on output flags, and the fingerprints that keep a report with its own traces.

#include <fmt/format.h>

#include "tests/cli/program.h"

namespace scalescope::cli {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

/// Two steps of a PyTorch trace, each with one kernel.
std::string profile_with(const std::string& kernel, int kernel_us, int rank = 0) {
  Json events = Json::array();
  for (int step = 0; step < 2; ++step) {
    const auto add = [&](const std::string& category, const std::string& name, int tid, int from,
                         int length) {
      events.push_back({{"ph", "X"},
                        {"cat", category},
                        {"name", name},
                        {"pid", 0},
                        {"tid", tid},
                        {"ts", 1000 * step + from},
                        {"dur", length},
                        {"args", {{"correlation", step + 1}, {"device", 0}, {"stream", 7}}}});
    };
    add("user_annotation", "ProfilerStep#" + std::to_string(step), 1, 0, 1000);
    add("cuda_runtime", "cudaLaunchKernel", 1, 10, 5);
    add("kernel", kernel, 7, 20, kernel_us);
  }
  return to_text({{"distributedInfo", {{"rank", rank}, {"world_size", 2}}}, {"traceEvents", events}});
}

class Outputs : public ProgramTest {
 protected:
  Outputs() {
    for (const int rank : {0, 1})
      folder.write("t/rank" + std::to_string(rank) + ".json", profile_with("old_kernel", 900, rank));
  }

  const std::string sweep = "run data-parallel --backend sim --devices 1 --set steps=2 ";
  std::string contents() const { return shell("find . -type f -exec cksum {} + | sort").out; }
};

TEST_F(Outputs, NeverReplaceAnInputAResultOrAnotherKind) {
  fs::copy(test::source_path("examples/my-model.json"), folder.path() / "m.json");
  ASSERT_EQ(
      shell("\"$S\" " + sweep +
            "--out r && \"$S\" export t --chrome c.json --csv c.csv && mkdir -p d/e && "
            "cp c.json d/e && ln -s t/rank0.json link && ln -s r/report.json to-report && ln c.json hard && "
            "ln -s r folder-link && mkdir bare && cp r/report.json bare && echo mine >notes")
          .status,
      0);
  const std::string before = contents();
  for (const std::string& arguments :
       std::vector<std::string>{"explain --json t/*.json",
                                "export --chrome t/*.json",
                                "export --html t/*.json",
                                "export --csv t/*.json",
                                "view --screenshot t/*.json",
                                sweep + "--set model=m.json --json m.json",
                                sweep + "--set model=m.json --out . --json m.json",
                                sweep + "--json r/report.json",
                                "explain r/1-*.scope --json r/report.json",
                                "explain t --json to-report",
                                "explain t --json folder-link/report.json",
                                "explain t --json bare/report.json",
                                "explain t --json link",
                                "explain t --baseline c.json --json c.json",
                                "export c.json --chrome hard",
                                "export d --chrome d/e/c.json",
                                "export t --chrome t/new.json",
                                "export t --html c.csv",
                                "export t --csv new --html d/../new",
                                "compare r r --json bare/report.json",
                                "compare t t --json r/1-*.scope",
                                "list --json notes",
                                "estimate '1 gpu 1s' '2 gpus 1s' --json notes",
                                "doctor --backend cpu --out m.json",
                                "doctor --backend cpu --out p.json --json notes"}) {
    const Result result = program(arguments);
    EXPECT_EQ(result.status, 2) << arguments;
    EXPECT_THAT(result.err, testing::ContainsRegex("so it stays|inputs|being read|result folder|same file"))
        << arguments;
  }
  EXPECT_EQ(contents(), before);
}

TEST_F(Outputs, ReplaceTheirOwnKindAndKeepItsModeAndLinks) {
  for (const std::string& command :
       std::vector<std::string>{"explain t --json", "export t --chrome", "export t --csv", "export t --html",
                                "compare t t --json", "list --json", sweep + "--json"}) {
    const fs::path file = folder.write("report.json", "");
    fs::permissions(file, fs::perms{0640});
    const Result result =
        shell(fmt::format(R"(ln -sf report.json link && "$S" {0} report.json && "$S" {0} link)", command));
    EXPECT_EQ(result.status, 0) << command << result.err;
    EXPECT_EQ(fs::status(file).permissions(), fs::perms{0640}) << command;
    EXPECT_TRUE(fs::is_symlink(folder.path() / "link") && !fs::is_empty(file)) << command;
    fs::remove(file);
  }
  EXPECT_THAT(shell("\"$S\" export t --csv /dev/stdout | cat").out, HasSubstr("name,source"));
}

TEST_F(Outputs, ATraceThatWasProfiledAgainIsMissing) {
  ASSERT_EQ(shell("\"$S\" explain t --json a.json && \"$S\" explain t/*.json --json files.json").status, 0);
  ASSERT_EQ(shell("mkdir moved && cp -r t a.json moved && touch t/* && echo notes >t/README").status, 0);
  EXPECT_THAT(program("compare a.json files.json").out, HasSubstr("old_kernel"));

  folder.write("t/rank1.json", profile_with("new_kernel", 900, 1));
  for (const std::string report : {"a.json", "files.json"}) {
    const Result result = program("compare " + report + " t");
    EXPECT_THAT(result.err, HasSubstr("it has changed since"));
    EXPECT_THAT(result.out, testing::Not(HasSubstr("new_kernel")));
    EXPECT_EQ(program("export " + report + " --chrome c.json").status, 2);
    EXPECT_EQ(program("export " + report + " --html -").status, 0);
  }
  fs::remove_all(folder.path() / "t");
  EXPECT_THAT(program("export moved/a.json --chrome -").out, HasSubstr("old_kernel"));
}

TEST_F(Outputs, WithNoFingerprintTheLedgerTellsAnotherTrace) {
  Json report = program("explain t --json -").json();
  report["runs"][0].erase("trace_fingerprint");
  folder.write("old.json", to_text(report));
  EXPECT_EQ(program("export old.json --chrome -").status, 0);
  folder.write("t/rank1.json", profile_with("old_kernel", 905, 1));
  EXPECT_THAT(program("export old.json --chrome -").err, HasSubstr("it has changed since"));
}

TEST_F(Outputs, ASweepKnowsItsOwnTraces) {
  ASSERT_EQ(shell("\"$S\" " + sweep + "--out a && \"$S\" " + sweep + "--out b --hardware issue_us=50").status,
            0);
  EXPECT_EQ(program("export a --chrome -").status, 0);
  EXPECT_THAT(shell("cp b/*.scope a && \"$S\" export a --chrome -").err, HasSubstr("it has changed since"));
}

}  // namespace
}  // namespace scalescope::cli
