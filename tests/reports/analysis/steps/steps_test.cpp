#include <fmt/format.h>
#include <gmock/gmock.h>

#include <iostream>
#include <random>
#include <string>

#include "probes/import/import.h"
#include "reports/analysis/ledger/ledger.h"
#include "tests/common/files.h"
#include "tests/reports/edited.h"
#include "tests/reports/timeline.h"

namespace scalescope::test {
namespace {

/// A training loop with no marks. Each kernel takes 100 microseconds, give or take 5.
struct Loop {
  int steps = 6;
  int layers = 12;
  int micro_batches = 1;
  int optimizers = 1;
  bool ranges = false;   // Around each optimizer.
  bool launches = true;  // Otherwise only kernels are recorded.
  bool named = true;     // Whether the optimizer's kernels sound like it.
  int start_up = 0;      // Kernels before the first step.
  int log_every = 0;     // Steps.
  int skipped = 0;       // Kernels of the first step that ran before the recording.
  int ranks = 1;

  double step_ns() const {
    return 1000.0 * (micro_batches * (700 + 100 * (6 * layers + 2)) + 800 * optimizers);
  }

  Trace record() const {
    Timeline t;
    for (int rank = 0; rank < ranks; ++rank) record_rank(t.rank(rank), rank);
    return t.finish();
  }

  void record_rank(Timeline& t, int32_t rank) const {
    std::mt19937 random(rank);
    int64_t now = 0;
    int count = 0;
    const auto run = [&](std::string_view name, int64_t stream = 0) {
      if (count++ >= skipped)
        t.device(rank, stream)
            .kernel(
                {launches ? now : When::unrecorded, now + 2, now + 90 + static_cast<int64_t>(random() % 10)},
                name);
      now += 100;
    };
    for (int kernel = 0; kernel < start_up; ++kernel) run(fmt::format("tune_{}", random() % 9));
    now += start_up > 0 ? 900'000 : 0;
    for (int step = 0; step < steps; ++step) {
      for (int batch = 0; batch < micro_batches; ++batch) {
        if (launches && count >= skipped) t.range("data", now, now + 700);
        now += 700;
        run("embed");
        for (int layer = 0; layer < layers; ++layer) {
          for (const char* name : {"gemm", "norm", "relu"}) run(name);
        }
        run("loss");
        for (int layer = 0; layer < layers; ++layer) {
          for (const char* name : {"relu_b", "norm_b", "gemm"}) run(name, name[0] == 'g' ? 1 : 0);
        }
      }
      for (int optimizer = 0; optimizer < optimizers; ++optimizer) {
        if (ranges) t.range("Optimizer.step#Adam.step", now, now + 800);
        for (int tensor = 0; tensor < 8; ++tensor) run(named ? "multi_tensor_apply_kernel" : "add");
      }
      if (log_every > 0 && step % log_every == 0) run("mean");
    }
  }
};

int64_t defect_of(const reports::Run& run, Defect defect) {
  return run.defects[static_cast<size_t>(defect)];
}

void expect_steps(const Loop& loop, int fewest) {
  const reports::Run run = explained(loop.record());
  EXPECT_EQ(defect_of(run, Defect::steps_inferred), 1);
  EXPECT_EQ(defect_of(run, Defect::steps_not_marked), 0);
  EXPECT_NEAR(run.step_ns->mean, loop.step_ns(), 0.01 * loop.step_ns());
  EXPECT_GE(run.steps, fewest);
  EXPECT_LE(run.steps, loop.steps);
  for (const reports::LedgerRow& row : run.ledger) EXPECT_EQ(row.steps, run.steps);
}

TEST(UnmarkedSteps, AreFoundWhateverTheLoopLooksLike) {
  std::mt19937 random(3);
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  for (int round = 0; round < 60; ++round) {
    SCOPED_TRACE(round);
    Loop loop{.steps = 4 + below(5),
              .layers = 1 + below(12),
              .micro_batches = 1 + below(3),
              .optimizers = 1 + below(2),
              .launches = below(4) > 0,
              .ranks = 1 + below(2)};
    loop.ranges = loop.launches && below(3) == 0;
    loop.named = below(2) == 0;
    loop.start_up = below(2) * below(30);
    loop.skipped = loop.start_up == 0 ? below(2) * below(6 * loop.layers) : 0;
    expect_steps(loop, loop.steps - 1);
  }
}

TEST(UnmarkedSteps, ARecordingOfWholeStepsGivesThemAll) {
  expect_steps({.ranges = true}, 6);
  expect_steps({}, 6);
  expect_steps({.steps = 2, .layers = 48}, 2);
}

TEST(UnmarkedSteps, LoggingNowAndThenDoesNotMakeALongerStep) {
  expect_steps({.steps = 20, .log_every = 5}, 19);
  expect_steps({.steps = 20, .named = false, .log_every = 5}, 19);
}

TEST(UnmarkedSteps, OneStepIsNotCutAtItsLayersOrOptimizers) {
  for (const int layers : {2, 3, 12, 96}) {
    for (const bool ranges : {false, true}) {
      const reports::Run run =
          explained(Loop{.steps = 1, .layers = layers, .optimizers = 2, .ranges = ranges}.record());
      EXPECT_EQ(defect_of(run, Defect::steps_not_marked), 1) << layers;
      EXPECT_EQ(run.steps, 1);
    }
  }
}

TEST(UnmarkedSteps, OneKernelOverAndOverIsNoTraining) {
  Timeline t;
  for (int64_t now = 0; now < 5000; now += 100) t.kernel({now, now + 2, now + 90}, "saxpy");
  EXPECT_EQ(defect_of(t.explain(), Defect::steps_not_marked), 1);
}

TEST(UnmarkedSteps, AWindowInsideOnePassHasNone) {
  for (const char* pass : {"Block.forward", "autograd::engine::evaluate_function: MmBackward0"}) {
    Timeline t;
    for (int64_t now = 0; now < 5000; now += 300) {
      t.range(pass, now, now + 300);
      for (const int64_t part : {0, 1, 2})
        t.kernel({now + 100 * part, now + 100 * part + 2, now + 100 * part + 90}, std::to_string(part));
    }
    EXPECT_EQ(defect_of(t.explain(), Defect::steps_not_marked), 1) << pass;
  }
}

Trace stripped(const Trace& trace, bool of_optimizer) {
  return edited(trace, [&](SliceId slice, const SliceRecord& record) {
    return record.kind != SliceKind::step && !(of_optimizer && trace.name(slice).starts_with("Optimizer."));
  });
}

TEST(UnmarkedSteps, RealTracesWithoutTheirMarksKeepTheirPeriod) {
  if (!exists(real_traces())) GTEST_SKIP() << "no real traces at " << real_traces();
  for (const char* name :
       {"resnet50-workers-0", "resnet50-workers-4", "healthy-v100.json.gz", "ddp-a100-rank-0-of-2.json.gz",
        "unbucketed-v100-rank-1-of-2.json.gz", "two-of-128-ranks", "dlrm-8-ranks"}) {
    const Trace trace = import_trace(real_traces() / "pytorch" / name);
    const reports::Run marked = explained(trace);
    std::string row =
        fmt::format("| `{}` | {} x {:.2f} ms |", name, marked.steps, marked.step_ns->mean / 1e6);
    for (const bool of_optimizer : {false, true}) {
      const reports::Run run = explained(stripped(trace, of_optimizer));
      row += fmt::format(" {}, {:+.2f}% |", run.steps, 100 * (run.step_ns->mean / marked.step_ns->mean - 1));
      EXPECT_EQ(run.steps, marked.steps) << name;
      EXPECT_NEAR(run.step_ns->mean, marked.step_ns->mean, 0.02 * marked.step_ns->mean) << name;
    }
    std::cout << row << '\n';  // The table of docs/figures.md.
  }
}

}  // namespace
}  // namespace scalescope::test
