#include "probes/cupti/probe.h"

#include <cupti_version.h>
#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "tests/cuda_standin/cupti/control.h"
#include "tests/probes/cupti/script.h"
#include "tests/trace/sketch.h"

namespace scalescope::cupti {
namespace {

using standin::pretend_call;
using standin::pretend_kernel;
using standin::pretend_work;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Two ranks, each with one stream.
class ProbeTest : public testing::Test {
 protected:
  ProbeTest() {
    standin::set_cupti_faults({});
    for (const int32_t rank : {0, 1}) builder.add_track({TrackKind::stream, rank, rank, 0});
  }

  Trace stop(Probe& probe) {
    probe.stop(builder);
    return std::move(builder).finish();
  }

  static std::vector<std::string> work_on(const Trace& trace, TrackId track) {
    std::vector<std::string> work;
    for (const SliceId slice : trace.slices_of(track))
      work.push_back(std::string(trace.name(slice)) + " #" + std::to_string(trace.correlation(slice)));
    return work;
  }

  /// What the probe finds wrong when `script` issues its work under one label. Each is a name and a count.
  static std::vector<std::string> defects_after(const std::function<void()>& script) {
    TraceBuilder records;
    const TrackId thread = records.add_track({});
    Probe probe;
    const int64_t start_ns = monotonic_ns();
    {
      const Probe::Attribution attribution(
          &probe, probe.add_label({.stream = records.add_track({TrackKind::stream, 0, 0})}), 1);
      script();
    }
    records.add_slice({thread, SliceKind::call, records.intern("launch"), start_ns, monotonic_ns(), 1});
    probe.stop(records);
    return test::defects_of(std::move(records).finish());
  }

  static void launch_ten() {
    for (int kernel = 0; kernel < 10; ++kernel) pretend_kernel("add", 0, 1);
  }

  static std::string refusal() {
    try {
      const Probe probe;
    } catch (const Unavailable& error) {
      return error.what();
    }
    return "none";
  }

  TraceBuilder builder;
};

TEST_F(ProbeTest, AttributesWorkOfSeveralThreadsOnOneGpu) {
  Probe probe;
  const LabelId own_name = probe.add_label({.stream = 0});
  const LabelId renamed = probe.add_label({.stream = 1, .name = "dense"});
  pretend_kernel("not_ours", 0, 1);
  {
    const Probe::Attribution attribution(&probe, own_name, 7);
    std::jthread([&] {
      const Probe::Attribution other(&probe, renamed, 8);
      pretend_kernel("sgemm", 0, 2);
    }).join();
    pretend_kernel("_Z4reluPfi", 0, 1);
  }
  const Probe::Attribution untraced(&probe, own_name, 0);
  pretend_kernel("warm_up", 0, 1);

  const Trace trace = stop(probe);
  EXPECT_THAT(work_on(trace, 0), ElementsAre("relu(float*, int) #7"));
  EXPECT_THAT(work_on(trace, 1), ElementsAre("dense #8"));
}

TEST_F(ProbeTest, TellsTheMembersOfAGroupApartByTheirStreams) {
  Probe probe;
  standin::NumberedStream second{12};
  probe.bind_stream(1, &second, 1, 1);
  const SliceDetail message{.bytes = 4096, .group = builder.intern("all"), .group_size = 2};
  {
    const Probe::Attribution attribution(&probe, probe.add_label({.stream = 0, .detail = message}), 3);
    pretend_work(pretend_call("cuLaunchKernelEx"), {.name = "ncclDevKernel_AllReduce", .stream = 12});
    pretend_work(pretend_call("cuLaunchKernelEx"),
                 {.name = "ncclDevKernel_AllReduce", .device = 1, .stream = 12});
  }
  const Trace trace = stop(probe);
  for (const TrackId track : {0U, 1U}) {
    ASSERT_EQ(trace.slices_of(track).size(), 1U);
    EXPECT_EQ(trace.kind(trace.slices_of(track).front()), SliceKind::collective);
    EXPECT_EQ(trace.detail(trace.slices_of(track).front()), message);
  }
}

TEST_F(ProbeTest, AccountsForEveryKernelOverManyBuffers) {
  constexpr int kernels = 21'000;
  standin::set_cupti_faults({.untimed_every = 3, .dropped_every = 7});
  Probe probe;
  const LabelId label = probe.add_label({.stream = 0});
  for (uint32_t call = 1; call <= kernels; ++call) {
    const Probe::Attribution attribution(&probe, label, call);
    pretend_kernel("add", 0, 1);
  }
  const Trace trace = stop(probe);
  constexpr int lost = kernels / 3 + kernels / 7 - kernels / 21;
  EXPECT_EQ(trace.defects()[static_cast<size_t>(Defect::dropped_records)], lost);
  EXPECT_EQ(trace.slice_count(), kernels - lost);
}

TEST_F(ProbeTest, LeavesNothingForTheNextSession) {
  {
    Probe abandoned;
    const Probe::Attribution attribution(&abandoned, abandoned.add_label({.stream = 0}), 1);
    pretend_kernel("earlier", 0, 1);
    EXPECT_THAT(refusal(), HasSubstr("another tool holds CUPTI"));
  }
  Probe probe;
  {
    const Probe::Attribution attribution(&probe, probe.add_label({.stream = 0}), 1);
    pretend_kernel("later", 0, 1);
  }
  EXPECT_THAT(work_on(stop(probe), 0), ElementsAre("later #1"));
  EXPECT_EQ(refusal(), "none");
}

TEST_F(ProbeTest, SaysWhyItCannotStartAndLetsGo) {
  standin::set_cupti_faults({.subscribed_elsewhere = true});
  EXPECT_THAT(refusal(), HasSubstr("torch.profiler"));
  for (const std::string function :
       {"cuptiSubscribe", "cuptiActivityRegisterCallbacks", "cuptiActivityEnable"}) {
    standin::set_cupti_faults({.failing_function = function});
    EXPECT_THAT(refusal(), HasSubstr(function + " failed with CUPTI_ERROR_UNKNOWN"));
  }
  standin::set_cupti_faults({});
  EXPECT_EQ(refusal(), "none");
}

TEST_F(ProbeTest, NotesAFatalErrorAsLostRecords) {
  Probe probe;
  standin::break_cupti("out of device memory");
  const Trace trace = stop(probe);
  EXPECT_GT(trace.defects()[static_cast<size_t>(Defect::dropped_records)], 0);
  EXPECT_THAT(trace.notes(), ElementsAre(HasSubstr("out of device memory")));
}

TEST_F(ProbeTest, TimesWorkOnTheHostsClockThoughCudaStartedFirst) {
  standin::set_devices({{.name = "Stand-in GPU"}});
  for (const bool misses_work : {true, false}) {
    standin::set_cupti_faults({.late_clock_misses_work = misses_work});
    TraceBuilder records;
    Probe probe;
    const int64_t start_ns = monotonic_ns();
    {
      const Probe::Attribution attribution(
          &probe, probe.add_label({.stream = records.add_track({TrackKind::stream, 0, 0})}), 1);
      const uint32_t launch = pretend_call("cudaLaunchKernel");
      standin::announce(
          standin::Work{.correlation = launch, .start_ns = start_ns + 500, .end_ns = start_ns + 900});
    }
    probe.stop(records);
    const Trace trace = std::move(records).finish();
    ASSERT_EQ(trace.slice_count(), 1U);
    EXPECT_LT(std::abs(trace.start_ns(0) - start_ns), 100'000) << misses_work;
  }
}

TEST_F(ProbeTest, FindsNothingWrongWithTheSmallErrorsOfARealGpusClock) {
  standin::set_cupti_faults({.work_shift_ns = -50'000});
  EXPECT_THAT(defects_after(launch_ten), IsEmpty());
}

TEST_F(ProbeTest, CountsKernelsThatStartBeforeTheirLaunch) {
  const auto graph_of_ten = [] {
    const int64_t before_ns = monotonic_ns() - 5'000'000;
    const uint32_t graph = pretend_call("cudaGraphLaunch");
    for (int node = 0; node < 10; ++node)
      standin::announce(standin::Work{.correlation = graph, .start_ns = before_ns, .end_ns = before_ns + 10});
  };
  EXPECT_THAT(defects_after(graph_of_ten), ElementsAre("work_before_launch 10"));
}

TEST_F(ProbeTest, DropsAndCountsWorkOnAnotherClock) {
  for (const int64_t shift_ns : {100'000'000'000'000, -100'000'000'000'000}) {
    standin::set_cupti_faults({.work_shift_ns = shift_ns});
    EXPECT_THAT(defects_after(launch_ten), ElementsAre("work_outside_recording 10"));
  }
}

TEST_F(ProbeTest, KeepsItsTimesWhenTheWallClockIsSet) {
  for (const int64_t step_ns : {3'600'000'000'000, -3'600'000'000'000}) {
    TraceBuilder records;
    const TrackId stream = records.add_track({TrackKind::stream, 0, 0});
    Probe probe;
    const int64_t start_ns = monotonic_ns();
    {
      const Probe::Attribution attribution(&probe, probe.add_label({.stream = stream}), 1);
      launch_ten();
      standin::step_cupti_clock(step_ns);
      launch_ten();
    }
    const int64_t end_ns = monotonic_ns();
    probe.stop(records);
    const Trace trace = std::move(records).finish();
    EXPECT_EQ(trace.slice_count() + trace.defects()[static_cast<size_t>(Defect::work_outside_recording)], 20);
    for (SliceId slice = 0; slice < trace.slice_count(); ++slice)
      EXPECT_THAT(trace.start_ns(slice),
                  testing::AllOf(testing::Gt(start_ns - 100'000), testing::Lt(end_ns + 100'000)));
  }
}

TEST_F(ProbeTest, CountsLaunchesWhoseKernelsVanished) {
  standin::set_cupti_faults({.vanished_every = 3});
  EXPECT_THAT(defects_after(launch_ten), ElementsAre("launch_without_work 3"));
  standin::set_cupti_faults({});
  EXPECT_THAT(defects_after([] { pretend_call("cudaGraphLaunch"); }), ElementsAre("launch_without_work 1"));
}

TEST_F(ProbeTest, ExpectsNoKernelFromACapturedOrFailedLaunch) {
  const auto script = [] {
    pretend_call("cuLaunchKernel");  // In a capture that began before the recording.
    pretend_call("cudaStreamEndCapture");
    pretend_call("cudaLaunchKernel", true);
    pretend_call("cudaLaunchHostFunc");
    pretend_call("cudaStreamBeginCapture");
    std::jthread([] { pretend_call("cuStreamBeginCapture"); }).join();
    pretend_call("cudaStreamEndCapture");
    std::jthread([] { pretend_call("cudaLaunchKernelExC"); }).join();
    pretend_call("cuStreamEndCapture");
    pretend_call("cudaGraphLaunch");  // An empty graph.
    pretend_work(pretend_call("cudaGraphLaunch"), {});
  };
  EXPECT_THAT(defects_after(script), IsEmpty());
}

TEST_F(ProbeTest, KeepsKernelsOfTheStepsThatLostTheirLabel) {
  Probe probe;
  standin::NumberedStream bound{5};
  probe.bind_stream(0, &bound, 0, 0);
  const LabelId label = probe.add_label({.stream = 0});
  for (const uint32_t call : {1, 2}) {
    pretend_kernel(call == 1 ? "set_up" : "unlabelled", 0, 5);
    pretend_kernel("on_a_strange_stream", 0, 6);
    const Probe::Attribution attribution(&probe, label, call);
    pretend_kernel("labelled", 0, 5);
  }
  const Trace trace = stop(probe);
  EXPECT_THAT(work_on(trace, 0), ElementsAre("labelled #1", "unlabelled #0", "labelled #2"));
  EXPECT_EQ(trace.defects()[static_cast<size_t>(Defect::dropped_records)], 1);
}

TEST_F(ProbeTest, EmptiesItsBuffersWhileTheJobRuns) {
  const Probe probe;
  for (int round = 0; round < 500 && !standin::cupti_state().reused_a_buffer; ++round) {
    for (int call = 0; call < 25'000; ++call) pretend_call("cudaMemcpyAsync");
  }
  EXPECT_TRUE(standin::cupti_state().reused_a_buffer);
}

TEST_F(ProbeTest, RefusesACuptiOfAnotherMajorVersionThanItsRuntime) {
  standin::set_cupti_faults(
      {.version = CUPTI_API_VERSION < 130000 ? standin::cupti_13_0 : standin::cupti_12_8});
  EXPECT_THAT(refusal(), HasSubstr("this build needs that of CUDA"));
  EXPECT_FALSE(standin::cupti_state().subscribed);
}

TEST_F(ProbeTest, TakesNoBufferOfALateThreadForAStolenOne) {
  standin::set_cupti_faults({.lends_during_last_flush = true});
  EXPECT_THAT(defects_after(launch_ten), IsEmpty());
}

}  // namespace
}  // namespace scalescope::cupti
