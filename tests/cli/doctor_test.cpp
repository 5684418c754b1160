#include "tests/cli/program.h"
#include "trace/hardware.h"

namespace scalescope::cli {
namespace {

using DoctorCommand = ProgramTest;

TEST_F(DoctorCommand, MeasuresTheCoresAndWritesTheirProfile) {
  const Result result = program("doctor --backend cpu --json -");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.err, testing::HasSubstr("Speeds, measured on CPU threads"));
  const Json profile = read_json_file(folder.path() / "results/hardware-cpu.json");
  EXPECT_EQ(result.json()["profile"], profile);
  EXPECT_EQ(read_hardware(profile, "profile").host_shares_devices, 1);
}

TEST_F(DoctorCommand, RefusesBadArgumentsBeforeItMeasures) {
  for (const auto& [arguments, cause] :
       {std::pair{"--backend sim", "back end to measure"},
        {"--backend cpu --out missing/p.json", "--out: 'missing/p.json' is in"},
        {"--backend cpu --out .", "is a folder"},
        {"--backend cpu --out p.json --json ./p.json", "the same file"}}) {
    const Result result = program(std::string("doctor ") + arguments);
    EXPECT_EQ(result.status, 2) << arguments;
    EXPECT_THAT(result.err, testing::HasSubstr(cause));
  }
}

}  // namespace
}  // namespace scalescope::cli
