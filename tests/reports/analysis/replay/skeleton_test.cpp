// Scheduling a rank at a time must give what scheduling the whole graph at once does.

#include <gmock/gmock.h>

#include <random>

#include "probes/import/import.h"
#include "reports/analysis/replay/task_times.h"
#include "tests/common/files.h"
#include "tests/reports/timeline.h"

namespace scalescope::test {
namespace {

Schedule schedule_at_once(const reports::Edit& edit) {
  const reports::ReplayGraph& graph = edit.graph();
  std::vector<std::tuple<TaskId, TaskId, int64_t>> links;
  for (size_t part = 0; part < graph.parts().size(); ++part) {
    for (size_t index = 0; index < graph.parts()[part].links.size(); ++index) {
      const reports::TaskLink& link = graph.parts()[part].links[index];
      if (!edit.dropped(part, index)) links.emplace_back(link.from, link.to, edit.lag_ns(link));
    }
  }
  std::vector<int64_t> durations_ns(graph.task_count());
  for (TaskId task = 0; task < graph.first_instant(); ++task) {
    const TrackId track = graph.track_of(task);
    const SliceId work = graph.work_of(task);
    durations_ns[task] = work != no_id
                             ? edit.work_ns(work)
                             : edit.host_ns(track, graph.stretches(track)[task - graph.first_task(track)]);
    if (work == no_id && task != graph.first_task(track)) links.emplace_back(task - 1, task, 0);
  }
  for (const reports::AddedTransfer& transfer : edit.transfers()) {
    const auto task = static_cast<TaskId>(durations_ns.size());
    durations_ns.push_back(transfer.duration_ns);
    if (task > graph.task_count()) links.emplace_back(task - 1, task, 0);
    links.insert(links.end(),
                 {{graph.end_task(transfer.after), task, 0}, {task, graph.start_task(transfer.before), 0}});
  }
  std::vector<bool> waits(durations_ns.size());
  for (const auto& [from, to, lag_ns] : links) waits[to] = true;
  TaskGraph tasks;
  for (TaskId task = 0; task < waits.size(); ++task)
    tasks.add_task(durations_ns[task], waits[task] ? INT64_MIN : graph.recorded_start_ns(task));
  for (const auto& [from, to, lag_ns] : links) tasks.add_dependency(from, to, lag_ns);
  return tasks.schedule();
}

void expect_the_same_under_an_edit(const Trace& trace, std::mt19937& random) {
  const reports::Ledger ledger(trace);
  const reports::ReplayGraph graph(ledger);
  reports::Edit edit(graph);
  const size_t salt = random();
  const auto one_in = [&](size_t count, size_t id) { return (id * 2654435761U + salt) / 7 % count == 0; };
  edit.scale_work([&](SliceId work) { return one_in(3, work); }, 3.5);
  edit.scale_work([&](SliceId work) { return one_in(5, work); }, 0);
  edit.scale_host([&](const reports::Activity& each) { return one_in(2, each.slice); }, 0.25);
  edit.drop_links([&](const reports::TaskLink& link) { return one_in(11, link.from + link.to); });
  const Trace::SliceRange stream = trace.slices_of(ledger.devices().front().streams.front());
  for (size_t index = 0; salt % 2 == 0 && index + 3 < std::min<size_t>(stream.size(), 20); index += 4)
    edit.add_transfer({stream.front() + static_cast<SliceId>(index),
                       stream.front() + static_cast<SliceId>(index) + 3, 70 * us});

  const Schedule expected = schedule_at_once(edit);
  const reports::TaskTimes times(edit);
  for (TaskId task = 0; task < expected.end_ns.size(); ++task) {
    ASSERT_EQ(times.start_ns(task), expected.start_ns[task]) << task;
    ASSERT_EQ(times.end_ns(task), expected.end_ns[task]) << task;
  }
  const TaskId last = graph.step_bounds(0).back();
  EXPECT_EQ(times.critical_path(last), expected.critical_path(last));
}

/// Several streams run ahead of one another and meet at a blocking call, so tasks depend on many collectives.
Trace random_ranks(std::mt19937& random) {
  Timeline t;
  const auto ranks = static_cast<int32_t>(1 + random() % 5);
  for (int32_t rank = 0; rank < ranks; ++rank) {
    t.rank(rank).steps(3, 7000, [&](int) {
      for (int64_t round = 0; round < 6; ++round) {
        const int64_t at = 1000 * round;
        const auto end = at + 100 + static_cast<int64_t>(random() % 500);
        t.device(rank, round % 2).kernel({at / 10, at + 60, end});
        t.device(rank, 10 + round)
            .work(SliceKind::collective, "ncclKernel_AllReduce", {at / 10 + 5, end + 2, at + 900});
      }
      t.call("cudaDeviceSynchronize", 700, 5910);
    });
  }
  return t.finish();
}

TEST(Skeleton, GivesTheTimesAndThePathOfTheWholeGraph) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    expect_the_same_under_an_edit(random_ranks(random), random);
  }
}

TEST(Skeleton, DoesSoOnRealTraces) {
  if (!std::filesystem::exists(real_traces()))
    GTEST_SKIP() << "there are no real traces at " << real_traces();
  std::mt19937 random(1);
  for (const char* name :
       {"pytorch/dlrm-8-ranks", "jobs/pipeline-derived", "nsight/mfu_2gpu_before.sqlite"}) {
    SCOPED_TRACE(name);
    expect_the_same_under_an_edit(require_run(import_paths(std::vector{real_traces() / name})).trace, random);
  }
}

}  // namespace
}  // namespace scalescope::test
