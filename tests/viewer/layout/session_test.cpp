#include "viewer/session/session.h"

#include <gmock/gmock.h>

#include <chrono>
#include <future>
#include <latch>

#include "tests/common/files.h"
#include "tests/viewer/samples.h"

namespace scalescope::viewer {
namespace {

TEST(BackgroundTask, CancelsAtOnceAndStopsTheWorkAtItsNextStage) {
  const auto begun = std::make_shared<std::latch>(1);
  const auto released = std::make_shared<std::latch>(1);
  const auto stopped = std::make_shared<std::promise<bool>>();
  BackgroundTask<int> task([=](Progress& progress) {
    progress.begin("first", 0.5f);
    begun->count_down();
    released->wait();
    try {
      progress.begin("second", 1);
      stopped->set_value(false);
    } catch (const Interrupted&) {
      stopped->set_value(true);
    }
    return 1;
  });
  begun->wait();
  EXPECT_EQ(task.stage().text, "first");
  task.cancel();
  EXPECT_FALSE(task.running());
  released->count_down();
  EXPECT_TRUE(stopped->get_future().get());
  EXPECT_FALSE(task.value());
}

class Opening : public testing::Test {
 protected:
  void open(std::vector<std::filesystem::path> paths, const std::string& run = "") {
    session.open(std::move(paths), run);
    session.finish_loading();
  }

  void open_until_drawn(const std::filesystem::path& path) {
    session.open({path});
    do {
      session.update(std::chrono::milliseconds(10));
    } while (!session.timeline() && session.loading());
  }

  test::TempFolder folder;
  reports::Report report = write_sweep(folder.path() / "a");
  Session session;
};

TEST_F(Opening, ASweepLeadsWithItsFaultAndComparesItWithTheFix) {
  open({folder.path() / "a"});
  EXPECT_EQ(session.a().run().label.name, "devices=2");
  EXPECT_EQ(session.b().run().label.name, "fixed");
  session.show_run(session.b());
  EXPECT_EQ(session.a().run().label.name, "devices=2");
  EXPECT_EQ(session.b().run().label.name, "fixed");
}

TEST_F(Opening, TwoReportsAreComparedOnTheSameConfiguration) {
  write_sweep(folder.path() / "b");
  open({folder.path() / "a/report.json", folder.path() / "b/report.json"}, "3");
  ASSERT_EQ(session.documents().size(), 2);
  EXPECT_EQ(session.a(), (RunRef{session.documents()[0], 2}));
  EXPECT_EQ(session.b(), (RunRef{session.documents()[1], 2}));
}

TEST_F(Opening, ATraceIsDrawnBeforeItIsExplainedAndKeepsThatTimeline) {
  const std::filesystem::path path = folder.path() / "a/devices=2.scope";
  open_until_drawn(path);
  const std::shared_ptr<const Timeline> first = session.timeline();
  ASSERT_NE(first, nullptr);
  EXPECT_TRUE(session.explaining());
  session.finish_loading();
  EXPECT_FALSE(session.explaining());
  EXPECT_EQ(session.timeline(), first);
  EXPECT_EQ(session.a(), session.current());
  EXPECT_EQ(session.current().run().findings.at(0).cause,
            Results(path).report().runs[0].findings.at(0).cause);
}

TEST_F(Opening, CancellingTheExplanationClosesTheTrace) {
  open_until_drawn(folder.path() / "a/devices=2.scope");
  session.cancel();
  session.finish_loading();
  EXPECT_TRUE(session.documents().empty());
  EXPECT_EQ(session.message(), "");
}

TEST_F(Opening, ASecondPathMayComeWhileTheFirstIsExplained) {
  open_until_drawn(folder.path() / "a/devices=2.scope");
  open({folder.path() / "a/fixed.scope"});
  ASSERT_EQ(session.documents().size(), 2);
  EXPECT_EQ(session.a(), (RunRef{session.documents()[0], 0}));
  EXPECT_EQ(session.b(), (RunRef{session.documents()[1], 0}));
  EXPECT_TRUE(session.a().run().step_ns);
}

TEST_F(Opening, TracesOfDifferentRunsAreNotMerged) {
  open({folder.path() / "a/devices=2.scope", folder.path() / "a/fixed.scope"});
  EXPECT_EQ(session.documents().size(), 2);
}

TEST_F(Opening, AnUnknownRunListsTheOthers) {
  open({folder.path() / "a"}, "fixd");
  EXPECT_THAT(session.message(), testing::HasSubstr("3 'fixed'"));
  EXPECT_EQ(session.current().index, report.lead);
}

}  // namespace
}  // namespace scalescope::viewer
