#include <fmt/format.h>
#include <gmock/gmock.h>

#include <regex>

#include "support/text/text.h"
#include "tests/cli/program.h"

namespace scalescope::cli {
namespace {

using testing::HasSubstr;

class Help : public ProgramTest {
 protected:
  std::vector<std::string> commands() const { return split(trim(program("--complete ''").out), '\n'); }

  /// A flag is of the last command that its sentence names in backticks, or else of the one that prints it.
  void expect_only_own_flags(const std::string& command, const std::string& text) const {
    const std::regex part(R"(`(?:scalescope )?([a-z]+)[` ]|(--[a-z][a-z-]+)|\.\s)");
    const std::vector<std::string> all = commands();
    std::string owner = command;
    for (std::sregex_iterator found(text.begin(), text.end(), part), end; found != end; ++found) {
      if ((*found)[2].matched) {
        EXPECT_THAT(split(program("--complete " + owner + " --").out, '\n'),
                    testing::Contains((*found)[2].str()))
            << text;
      } else if (std::ranges::count(all, (*found)[1].str()) > 0 || !(*found)[1].matched) {
        owner = (*found)[1].matched ? (*found)[1].str() : command;
      }
    }
  }
};

TEST_F(Help, OfEachCommandHasAnExampleWithItsOwnFlags) {
  ASSERT_EQ(commands().size(), 12);
  for (const std::string& command : commands()) {
    const std::string help = program(command + " --help").out;
    const size_t example = help.find("\nExample");
    ASSERT_NE(example, std::string::npos) << command;
    EXPECT_THAT(help.substr(example), HasSubstr("scalescope " + command + " "));
    for (const std::string& line : split(help.substr(example), '\n'))
      expect_only_own_flags(command, line.substr(0, line.find(" -- ")));
  }
}

TEST_F(Help, AReportNamesTheCommandOfEachFlagThatItOffers) {
  for (const auto& entry : std::filesystem::directory_iterator(test::source_path("tests/cli/examples"))) {
    if (entry.path().extension() == ".txt") continue;
    const std::string path = shell_word(entry.path().native());
    const Result compared = program(fmt::format("compare {0} {0}", path));
    expect_only_own_flags("compare", compared.out + compared.err);
    const Result explained = program(fmt::format("explain {0} --baseline {0} --epochs 2 --json -", path));
    if (explained.status != 0) continue;
    // `record`, `view` and the page show these too.
    const Json run = explained.json()["runs"][0];
    for (const char* field : {"summary", "notes"}) {
      for (const Json& line : run[field]) expect_only_own_flags("view", line);
    }
  }
}

TEST_F(Help, OffersNoChoiceThatIsFarOff) {
  for (const char* arguments :
       {"banana", "explain x --verbose", "run zebra", "view x --view map", "list --out x"}) {
    const Result result = program(arguments);
    EXPECT_THAT(result.err, testing::AllOf(HasSubstr("(choices: "), testing::Not(HasSubstr("nearest"))))
        << arguments;
  }
  EXPECT_THAT(program("explain x --batch-size 3").err, HasSubstr("the nearest is '--batch'"));
}

}  // namespace
}  // namespace scalescope::cli
