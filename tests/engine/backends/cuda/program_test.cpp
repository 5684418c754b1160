// The shipped program, copied next to a module that is built on the stand-in.

#include <dlfcn.h>

#include <filesystem>

#include "tests/cli/program.h"

namespace scalescope::cli {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class CudaProgram : public ProgramTest {
 protected:
  CudaProgram() {
    fs::create_directories(folder.path() / "bin");
    fs::create_directories(module.parent_path());
    fs::copy_file(SCALESCOPE_PROGRAM, folder.path() / "bin/scalescope");
    fs::create_symlink(SCALESCOPE_STANDIN_PLUGIN, module);
    fs::create_symlink(SCALESCOPE_OTHER_LIBRARY, folder.path() / "lib/libcuda.so.1");
  }

  Result run(const std::string& arguments, const std::string& environment = "") const {
    return shell(environment +
                 " LD_LIBRARY_PATH=lib bin/scalescope run data-parallel --set model.side=8 "
                 "--set model.width=4 --set batch_per_device=2 --set steps=3 " +
                 arguments);
  }
  static void expect_refusal(const Result& result, const std::string& text) {
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr(text));
  }

  fs::path module = folder.path() / "lib/scalescope/cuda.so";
};

TEST_F(CudaProgram, AutoPicksCudaAndSaysWhy) {
  const Result result = run("--json - --set evaluate=true --set dataset_size=8");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.err, HasSubstr("using the cuda back end, since a GPU works"));
  const Json runs = result.json()["runs"];
  ASSERT_EQ(runs.size(), 3U);
  EXPECT_EQ(runs[2]["source"], "cuda");
  EXPECT_EQ(runs[2]["devices"], 4);
}

TEST_F(CudaProgram, TowerAlternationRunsWithEveryFix) {
  const Result result = shell(
      "LD_LIBRARY_PATH=lib bin/scalescope run tower-alternation --backend cuda --fix all --out out "
      "--set model.side=8 --set model.filters=4 --set model.units=16 --set batch_per_device=2 --set steps=4 "
      "--set dataset_size=32");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("allreduce-fused-l2"));
  const Json runs = parse_json(read_file(folder.path() / "out/report.json", 10'000'000), "report")["runs"];
  ASSERT_EQ(runs.size(), 10U);  // On 1 and 3 devices, as it is and with each of four fixes.
  for (const Json& run : runs) {
    SCOPED_TRACE(run["name"].get<std::string>());
    EXPECT_EQ(run["source"], "cuda");
    EXPECT_EQ(run["steps"], 4);
    EXPECT_EQ(run["ledger"].size(), run["devices"]);
    for (const Json& row : run["ledger"]) EXPECT_GT(row["recorded"]["kernel"], 0);
    for (const auto& [defect, count] : run["defects"].items()) EXPECT_EQ(count, 0) << defect;
    if (!run["fix"].is_null()) {
      EXPECT_GT(run["measured_gain"], 0);
    }
  }
  EXPECT_EQ(program("explain out/6-devices-3.scope").status, 0);
}

TEST_F(CudaProgram, TheReportStatesThePrecisionThatRan) {
  const auto precision_with = [&](const std::string& arguments) {
    return run("--devices 1 --json - " + arguments).json()["runs"][0]["config"]["precision"];
  };
  EXPECT_EQ(precision_with("--backend cuda"), "tf32");
  EXPECT_EQ(precision_with("--backend cuda --set precision=fp32"), "fp32");
  EXPECT_EQ(precision_with("--backend cpu"), "fp32");
  expect_refusal(run("--backend cpu --set precision=tf32"), "needs the cuda back end");
}

TEST_F(CudaProgram, WithTheProbeOffItOnlyTimes) {
  const Result result = run("--backend cuda --devices 1,2 --probe off --out out");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("probe was off"));
  const Json run = parse_json(read_file(folder.path() / "out/report.json", 1'000'000), "report")["runs"][1];
  EXPECT_EQ(run["verdict"], "inconclusive");
  EXPECT_GT(run["step_ns"]["mean"], 0);
}

TEST_F(CudaProgram, TheModulesRefusalsAreBadUsage) {
  expect_refusal(run("--devices 2 --set graph=true --set aggregation=tower"), "graph=true cannot capture");
  expect_refusal(run("--backend cpu --set graph=true"), "needs the cuda back end");
  expect_refusal(run("--probe of"), "choices: on, off");
}

TEST_F(CudaProgram, AMissingOrForeignModuleIsNamed) {
  fs::remove(module);
  expect_refusal(run("--backend cuda"), "cuda.so' is missing");
  EXPECT_THAT(run("--devices 1").err, HasSubstr("using the cpu back end, since cuda cannot run"));
  fs::create_symlink(SCALESCOPE_OTHER_LIBRARY, module);
  expect_refusal(run("--backend cuda"), "from another version");
}

TEST_F(CudaProgram, WithNoDriverOrNoGpuCudaIsRefused) {
  const bool has_driver = dlopen("libcuda.so.1", RTLD_LAZY) != nullptr;
  expect_refusal(program("run data-parallel --backend cuda"),
                 has_driver ? "the cuda back end cannot run" : "no NVIDIA driver");
}

TEST_F(CudaProgram, UnderALauncherARankKeepsItsOwnPartialReport) {
  const std::string rank = "RANK=1 WORLD_SIZE=2 LOCAL_RANK=1";
  const Result result = run("--devices 1,2 --set collective_timeout=0.01 --out out", rank);
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("rank 0 did not come"));
  EXPECT_TRUE(fs::exists(folder.path() / "out/rank-1/1-devices-1.scope"));
  expect_refusal(run("", rank), "--out must name");
  expect_refusal(run("--backend cpu --out other", rank), "only the cuda back end");
  expect_refusal(run("--out other", "RANK=2 WORLD_SIZE=2"), "RANK must be");
}

}  // namespace
}  // namespace scalescope::cli
