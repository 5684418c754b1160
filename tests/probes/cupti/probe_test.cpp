#include "probes/cupti/probe.h"

#include <gmock/gmock.h>

#include <string>
#include <thread>
#include <vector>

#include "tests/cuda_standin/cupti/control.h"
#include "tests/probes/cupti/script.h"

namespace scalescope::cupti {
namespace {

using standin::pretend_call;
using standin::pretend_kernel;
using standin::pretend_work;
using testing::ElementsAre;
using testing::HasSubstr;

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
  EXPECT_GT(stop(probe).defects()[static_cast<size_t>(Defect::dropped_records)], 0);
}

}  // namespace
}  // namespace scalescope::cupti
