#include <gmock/gmock.h>
#include <imgui_internal.h>

#include <cmath>
#include <filesystem>
#include <random>
#include <string>

#include "reports/present/export/json.h"
#include "support/io/files.h"
#include "tests/common/files.h"
#include "tests/viewer/driver.h"
#include "tests/viewer/samples.h"
#include "trace/scope/scope_file.h"

namespace scalescope::viewer {
namespace {

using testing::HasSubstr;

class Viewing : public testing::Test {
 protected:
  ViewOptions opening(ViewKind view) const { return {.paths = {results}, .view = view}; }

  test::TempFolder folder;
  std::filesystem::path results = folder.path() / "results";
  reports::Report report = write_sweep(results);
};

TEST_F(Viewing, ChoosesAFolderInTheWindow) {
  Driver user({});
  user.click("Choose…");
  user.click("path");
  user.type(folder.path());
  user.press(ImGuiKey_Enter);
  EXPECT_FALSE(user.shows("verdict"));
  user.click("files 0");
  EXPECT_TRUE(user.shows("verdict"));
  EXPECT_FALSE(user.shows("path"));
}

TEST_F(Viewing, TheTablesSortAndJumpToTheTimeline) {
  Driver user(opening(ViewKind::overview));
  const auto jump_from = [&](const std::string& line) {
    user.click(line);
    EXPECT_EQ(user.app.session().view(), ViewKind::timeline);
    const Explorer& explorer = *user.app.explorer();
    const TimeRange time = explorer.timeline().time_of(explorer.selected());
    EXPECT_EQ(explorer.viewport().shown().overlap_ns(time), time.length_ns());
    user.press(ImGuiKey_5);
    return std::pair(explorer.timeline().name_of(explorer.selected()),
                     explorer.timeline().trace().track(explorer.selected()).rank);
  };
  user.click("Tables");
  EXPECT_EQ(jump_from("kernel table 0").first, "gemm");
  user.click("kernel table Kernel");
  user.click("kernel table Kernel");
  EXPECT_EQ(jump_from("kernel table 0").first, "sgd_update");
  EXPECT_EQ(jump_from("collective table 2").second, 1);  // The rank that waits.
}

TEST_F(Viewing, AFindingJumpsToItsEvidence) {
  Driver user(opening(ViewKind::overview));
  user.click("finding 1");
  ASSERT_EQ(user.app.session().view(), ViewKind::timeline);
  const reports::TraceSpan place = *report.runs[1].findings.at(0).evidence.at(0).place;
  const Explorer& explorer = *user.app.explorer();
  EXPECT_EQ(explorer.evidence(), (TimeRange{place.start_ns, place.end_ns}));
  EXPECT_EQ(explorer.viewport().shown().overlap_ns(*explorer.evidence()), place.end_ns - place.start_ns);
  ASSERT_NE(explorer.selected(), no_id);
  EXPECT_EQ(explorer.timeline().name_of(explorer.selected()), place.name);
}

TEST_F(Viewing, ACellOfTheMapOpensTheTimelineAtItsDeviceAndStep) {
  write_scope(turn_taking(12), folder.path() / "twelve.scope");
  Driver user({.paths = {folder.path() / "twelve.scope"}, .size = PixelSize{1280, 600}});
  user.click("Ranks");
  const Rect map = user.find("map");
  const ImVec2 cell{map.left + map.width() * 4.5f / 6, map.top + map.height() * 10.5f / 12};
  user.point(cell);
  EXPECT_TRUE(ImGui::FindWindowByName("##Tooltip_00")->Active);
  user.click(cell);
  ASSERT_EQ(user.app.session().view(), ViewKind::timeline);
  const Explorer& explorer = *user.app.explorer();
  ASSERT_TRUE(explorer.range());
  EXPECT_EQ(explorer.range()->time, (TimeRange{40 * ms, 50 * ms}));
  EXPECT_THAT(explorer.range()->devices, testing::ElementsAre(10));
  EXPECT_EQ(explorer.viewport().shown().overlap_ns(explorer.range()->time), 10 * ms);
  EXPECT_TRUE(user.shows("ribbon 10"));
}

TEST_F(Viewing, AStallNamesItsCodeAndOpensOnItsStep) {
  write_scope(one_stall(), folder.path() / "stall.scope");
  for (const char* way : {"Timeline", "finding 1", "stall 1.4"}) {
    Driver user({.paths = {folder.path() / "stall.scope"}});
    EXPECT_TRUE(user.shows("where 1"));
    user.click(way);
    const TimeRange shown = user.app.explorer()->viewport().shown();
    EXPECT_EQ(shown.overlap_ns({40 * ms, 80 * ms}), 40 * ms) << way;
    EXPECT_LT(shown.length_ns(), 45 * ms) << way;
  }
}

TEST_F(Viewing, DrawsAnArrowForEachSendUntilToldNotTo) {
  write_scope(two_stages(), folder.path() / "stages.scope");
  Driver user({.paths = {folder.path() / "stages.scope"}, .view = ViewKind::timeline});
  const int with_arrows = ImGui::GetDrawData()->TotalVtxCount;
  user.click("Hide sends");
  EXPECT_LT(ImGui::GetDrawData()->TotalVtxCount, with_arrows - 50);
}

TEST_F(Viewing, CopiesTheCodeOfAChange) {
  Driver user(opening(ViewKind::overview));
  user.click("copy 1.1");
  EXPECT_EQ(ImGui::GetClipboardText(), report.runs[1].findings.at(0).remedy.snippets.at(0).code);
}

TEST_F(Viewing, ShowsTheAnswerAndWhatEachRunLearned) {
  EXPECT_FALSE(Driver(opening(ViewKind::overview)).shows("quality by updates"));
  report.answer = {"devices=2", 2, 100, {90, 110}, 1, 2, 8};
  report.runs[0].learning = {.metric = "%n", .curves = {{1, {{5, 40, 1, 0.5}}}, {2}}};
  report.runs[2].learning = {.metric = "%n", .curves = {{1, {{5, 40, 1, NAN}}}}};
  write_file(results / "report.json", to_json_text(report));
  Driver user(opening(ViewKind::overview));
  for (const char* part : {"answer", "quality by updates", "quality by samples", "quality by seconds"})
    EXPECT_TRUE(user.shows(part)) << part;
}

TEST_F(Viewing, MarksTheCriticalPathAndShowsThePrediction) {
  Driver user(opening(ViewKind::timeline));
  const auto step_ns = [&] { return user.app.explorer()->timeline().steps()[2].length_ns(); };
  const int64_t recorded_ns = step_ns();
  EXPECT_EQ(user.app.session().critical_path(), nullptr);
  user.click("Critical path");
  const Trace& trace = user.app.explorer()->timeline().trace();
  const SliceId update = find_slice(trace, "sgd_update", 0);
  const Lane& marked = user.app.session().critical_path()->at(trace.track_id(update));
  EXPECT_LT(marked.find(update), marked.size());

  user.click("Predicted");
  EXPECT_NEAR(static_cast<double>(recorded_ns) / static_cast<double>(step_ns()),
              user.app.session().ceiling().value(), 0.05);
  user.click("Predicted");
  EXPECT_EQ(step_ns(), recorded_ns);
}

TEST_F(Viewing, TheSweepTableSortsAndOpensARun) {
  Driver user(opening(ViewKind::overview));
  user.click("runs Samples/s");
  user.click("runs 0");
  EXPECT_EQ(user.app.session().current().run().label.name, "fixed");
}

TEST_F(Viewing, ZoomsAtThePointerAndPans) {
  Driver user(opening(ViewKind::timeline));
  const Viewport& view = user.app.explorer()->viewport();
  const ImVec2 pointer{500, user.find("ribbon 0").centre().y};
  const int64_t under_ns = view.time_at(pointer.x);
  const int64_t length_ns = view.shown().length_ns();
  user.point(pointer);
  user.turn_wheel(3);
  EXPECT_EQ(view.shown().length_ns(), length_ns);
  user.hold(ImGuiMod_Ctrl, true);
  user.turn_wheel(3);
  user.hold(ImGuiMod_Ctrl, false);
  EXPECT_LT(view.shown().length_ns(), length_ns / 2);
  EXPECT_NEAR(view.x_of(under_ns), 500, 0.1);
  user.drag(pointer, {620, pointer.y}, ImGuiMouseButton_Right);
  EXPECT_NEAR(view.x_of(under_ns), 620, 0.1);
  user.press(ImGuiKey_Home);
  EXPECT_EQ(view.shown(), view.extent());
  user.press(ImGuiKey_Backspace);
  EXPECT_NEAR(view.x_of(under_ns), 620, 0.1);
}

TEST_F(Viewing, DragsOutARangeAndMovesItsEdge) {
  Driver user(opening(ViewKind::timeline));
  user.click("Whole run");
  const Explorer& explorer = *user.app.explorer();
  const double pixel_ns = explorer.viewport().ns_per_pixel();
  user.drag(user.at("ribbon 1", 19 * ms), user.at("ribbon 1", 11 * ms));
  ASSERT_TRUE(explorer.range());
  EXPECT_NEAR(explorer.range()->time.start_ns, 11 * ms, pixel_ns);
  EXPECT_THAT(explorer.range()->devices, testing::ElementsAre(1));
  user.drag(user.at("ruler", 19 * ms), user.at("ruler", 39 * ms));
  EXPECT_NEAR(explorer.range()->time.length_ns(), 28 * ms, 2 * pixel_ns);
  EXPECT_EQ(explorer.range()->names.at(0).count, 3);
  user.click("names 0");
  ASSERT_NE(explorer.selected(), no_id);
  EXPECT_THAT(explorer.timeline().name_of(explorer.selected()), HasSubstr("AllReduce"));
}

TEST_F(Viewing, AGapHasATooltipAndAClickSelectsWhatItWaitsFor) {
  Driver user(opening(ViewKind::timeline));
  user.click("Whole run");
  user.point(user.at("ribbon 1", 16 * ms));
  EXPECT_TRUE(ImGui::FindWindowByName("##Tooltip_00")->Active);
  user.click(user.at("ribbon 1", 16 * ms));
  const Explorer& explorer = *user.app.explorer();
  EXPECT_EQ(explorer.selected(), find_slice(explorer.timeline().trace(), "nccl", 0, 10 * ms));
  EXPECT_EQ(explorer.arrows().size(), 3);  // From its launch and from the update, and to the other rank.
  user.press(ImGuiKey_Escape);
  EXPECT_EQ(explorer.selected(), no_id);
}

TEST_F(Viewing, SearchesWithoutItsLettersActingAsKeys) {
  Driver user(opening(ViewKind::timeline));
  const Explorer& explorer = *user.app.explorer();
  const TimeRange before = explorer.viewport().shown();
  user.press(ImGuiKey_Slash);
  user.press(ImGuiKey_S);
  user.type("sgd");
  EXPECT_EQ(explorer.viewport().shown(), before);
  ASSERT_TRUE(explorer.search());
  user.press(ImGuiKey_Enter);
  const Trace& trace = explorer.timeline().trace();
  EXPECT_EQ(explorer.selected(), find_slice(trace, "sgd", 0, before.start_ns));
  user.press(ImGuiKey_Enter);
  EXPECT_EQ(explorer.selected(), find_slice(trace, "sgd", 0, before.start_ns + 10 * ms));
}

TEST_F(Viewing, CollapsesAndUnpinsFromTheGutter) {
  Driver user(opening(ViewKind::timeline));
  ASSERT_TRUE(user.shows("track 0"));
  user.click("row 0");
  EXPECT_FALSE(user.shows("track 0"));
  user.click("pin 1");
  EXPECT_GT(user.find("ribbon 0").top, user.find("ribbon 1").top);
}

TEST_F(Viewing, ComparesOnOneScaleAndSwaps) {
  Driver user(opening(ViewKind::overview));
  user.click("Compare");
  EXPECT_TRUE(user.shows("B is faster"));
  EXPECT_EQ(user.app.compare_view().steps()->viewport().shown(), (TimeRange{0, 10 * ms}));
  const reports::KernelChange& most_changed = user.app.session().traces()->kernels.at(0);
  EXPECT_NEAR(most_changed.b_ns - most_changed.a_ns, -2 * ms, 1);
  user.click("›");
  EXPECT_EQ(user.app.compare_view().steps()->step(), 1);
  user.click("Swap");
  EXPECT_TRUE(user.shows("B is slower"));
  user.click("B");
  user.click("B 2");
  EXPECT_EQ(user.app.session().b(), user.app.session().a());
}

TEST_F(Viewing, ABadFileGivesAMessageAndLeavesWhatWasOpen) {
  Driver user(opening(ViewKind::overview));
  const std::string json = read_file(results / "report.json", 1'000'000);
  const std::string scope = read_file(results / "fixed.scope", 1'000'000);
  for (const std::filesystem::path& path :
       {folder.path() / "missing.json", folder.write("empty.json", ""),
        folder.write("cut.json", json.substr(0, json.size() / 2)),
        folder.write("cut.scope", scope.substr(0, 10)), folder.write("photo.png", "\x89PNG\r\n\x1a\n%s%n"),
        folder.write("other.json", R"({"a": 1})")}) {
    user.app.session().open({path});
    user.settle();
    EXPECT_TRUE(user.shows("message")) << path;
    EXPECT_THAT(user.app.session().message(), HasSubstr(path.filename()));
    EXPECT_TRUE(user.shows("verdict"));
    user.click("Dismiss");
    EXPECT_FALSE(user.shows("message"));
  }
}

TEST_F(Viewing, AReportWhoseTracesMovedKeepsItsOverviewAndComparison) {
  std::filesystem::rename(results / "devices=2.scope", folder.path() / "away");
  Driver user(opening(ViewKind::overview));
  EXPECT_TRUE(user.shows("verdict"));
  user.press(ImGuiKey_3);
  EXPECT_TRUE(user.shows("B is faster"));
  user.press(ImGuiKey_2);
  EXPECT_TRUE(user.shows("trace error"));
  EXPECT_THAT(user.app.session().trace_error(), HasSubstr("devices=2.scope"));
  std::filesystem::rename(folder.path() / "away", results / "devices=2.scope");
  user.click("Try again");
  EXPECT_TRUE(user.shows("ribbon 1"));
}

TEST_F(Viewing, OpensItsDialogsByKeyAndChangesTheTheme) {
  Driver user(opening(ViewKind::overview));
  user.type("?");
  EXPECT_TRUE(user.shows("Close"));
  user.press(ImGuiKey_Escape);
  EXPECT_FALSE(user.shows("Close"));
  user.hold(ImGuiMod_Ctrl, true);
  user.press(ImGuiKey_O);
  user.hold(ImGuiMod_Ctrl, false);
  EXPECT_TRUE(user.shows("path"));
  user.click("Close");
  user.click("Dark");
  EXPECT_EQ(user.app.ui().theme(), reports::Theme::dark);
}

// ImGui counts misuse, such as an unbalanced stack, instead of asserting in its release build.
TEST_F(Viewing, RandomUseWithAwkwardNamesMisusesNothing) {
  write_sweep(results, "%s%n###id\n\xff<b>" + std::string(500, 'x'));
  Driver user({.paths = {results}, .size = min_size});
  int errors = 0;
  ImGui::GetCurrentContext()->ErrorCallbackUserData = &errors;
  ImGui::GetCurrentContext()->ErrorCallback = [](ImGuiContext*, void* count, const char*) {
    ++*static_cast<int*>(count);
  };
  std::mt19937 random(4);
  const auto anywhere = [&] {
    return ImVec2(static_cast<float>(random() % 900), static_cast<float>(50 + random() % 510));
  };
  constexpr std::array keys{ImGuiKey_1,      ImGuiKey_2,           ImGuiKey_2,     ImGuiKey_3, ImGuiKey_4,
                            ImGuiKey_W,      ImGuiKey_D,           ImGuiKey_F,     ImGuiKey_R, ImGuiKey_M,
                            ImGuiKey_Period, ImGuiKey_LeftBracket, ImGuiKey_Escape};
  for (int action = 0; action < 150; ++action) {
    user.press(keys[random() % keys.size()]);
    const ImVec2 from = anywhere();
    user.drag(from, random() % 3 == 0 ? anywhere() : from);
  }
  EXPECT_EQ(errors, 0);
}

}  // namespace
}  // namespace scalescope::viewer
