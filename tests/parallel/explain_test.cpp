// Neither the number of threads nor the memory that is allowed may change what comes of a trace.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "probes/import/join/ranks.h"
#include "probes/import/pytorch/pytorch.h"
#include "reports/model/json/report_fields.h"
#include "reports/open/results.h"
#include "support/io/fingerprint.h"
#include "support/resources/watch.h"
#include "tests/common/variable.h"
#include "tests/probes/import/samples.h"
#include "tests/trace/sketch.h"

namespace scalescope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

constexpr int job_ranks = 6;
constexpr int late_rank = 4;

/// Steps of slow launches, then a kernel that is longer on one rank, then an all-reduce.
std::string file_of_rank(int rank) {
  std::vector<std::string> events;
  int correlation = 0;
  const auto launch = [&](const char* name, int at, int length, std::string_view args = "") {
    events.push_back(host_event("cpu_op", "aten::mm", at, 15));
    events.push_back(call_event("cudaLaunchKernel", at + 1, 4, ++correlation));
    events.push_back(device_event("kernel", name, at + 10, length, 7, correlation, args));
  };
  for (int step = 0; step < 4; ++step) {
    const int start = 1000 + 10'000 * step;
    const int compute = rank == late_rank ? 3000 : 500;
    events.push_back(host_event("user_annotation", fmt::format("ProfilerStep#{}", step), start, 10'000));
    for (int index = 0; index < 250; ++index) launch("small", start + 20 * index, 5);
    launch("gemm", start + 5000, compute);
    launch("ncclKernel_AllReduce", start + 5000 + compute, 4900 - compute,
           fmt::format(R"(, "Process Group Name": "0", "Group size": {})", job_ranks));
  }
  return pytorch_file(
      events, fmt::format(R"(, "distributedInfo": {{"rank": {}, "world_size": {}}})", rank, job_ranks));
}

class ManyThreads : public ImportTest {
 protected:
  void write_job() const {
    for (int rank = 0; rank < job_ranks; ++rank)
      folder.write(fmt::format("rank{}.json", rank), file_of_rank(rank));
  }

  Trace read_in_blocks(std::string_view bytes, const char* threads, size_t block_bytes = 1000) const {
    const Variable count("SCALESCOPE_THREADS", threads);
    InputStream input(save(bytes));
    std::vector<Recording> recordings;
    recordings.push_back(read_pytorch(input, block_bytes));
    return join_ranks(std::move(recordings)).finish();
  }
};

TEST_F(ManyThreads, GiveTheReportOfOneThreadInMemoryOrOnDisk) {
  write_job();
  const auto explain_with = [&](const char* threads, const char* megabytes) {
    const Variable count("SCALESCOPE_THREADS", threads);
    const Variable memory("SCALESCOPE_MEMORY_MB", megabytes);
    return Results(folder.path()).report();
  };
  const reports::Report report = explain_with("1", "1000");
  using reports::Finding;
  EXPECT_THAT(report.runs.front().findings,
              Contains(AllOf(Field(&Finding::cause, "straggler"),
                             Field(&Finding::culprits, ElementsAre(late_rank)))));
  EXPECT_GT(report.runs.front().speedup_if_all_removed, 1);
  EXPECT_EQ(to_json(explain_with("8", "1000")), to_json(report));
  EXPECT_EQ(to_json(explain_with("3", "1")), to_json(report));
}

TEST_F(ManyThreads, FailWhereALargeTraceHasNoRoom) {
  write_job();
  const Variable memory("SCALESCOPE_MEMORY_MB", "1");
  const Variable place("TMPDIR", folder.path() / "missing");
  EXPECT_THAT([&] { return Results(folder.path()); },
              testing::ThrowsMessage<RunError>(HasSubstr("missing' cannot take")));
}

TEST_F(ManyThreads, KeepEachEventOnceAndInOrderWhereABlockIsCutWronglyOrBroken) {
  std::vector<std::string> names;
  std::vector<std::string> events;
  for (int index = 1; index <= 3000; ++index) {
    names.push_back(fmt::format("op {}{}", index, index == 1500 ? "\"x" : index % 97 == 0 ? "}, {" : ""));
    // Equal times leave the order to the file.
    events.push_back(host_event("cpu_op", names.back(), 5, 0, index % 89 == 0 ? R"("a": [{}, {}])" : ""));
  }
  const std::string file = pytorch_file(events, R"(, "other": [{"ph": "X", "cat": "cpu_op", "ts": 1}, {}])");
  for (const char* threads : {"1", "4"}) {
    const Trace trace = read_in_blocks(file, threads);
    EXPECT_EQ(nesting_of(trace), names) << threads;
    EXPECT_THAT(defects_of(trace), ElementsAre("repaired_text 1")) << threads;
  }
}

TEST_F(ManyThreads, NameTheByteOfTheFirstDamage) {
  std::string file = pytorch_file(std::vector(400, host_event("cpu_op", "op", 1, 1)));
  const size_t first = file.find(",\n", 20'000);
  file[file.find(",\n", first + 1200)] = file[first] = ';';
  for (const char* threads : {"1", "4"}) {
    EXPECT_THAT(input_error_of([&] { read_in_blocks(file, threads); }),
                HasSubstr(fmt::format("byte 20,{:03}: expected ',' or ']'", (first + 1) % 1000)));
  }
}

TEST_F(ManyThreads, StopAtALimitOrAtCorruptPacking) {
  std::vector<std::string> events(3000, host_event("cpu_op", "op", 1, 1));
  std::string packed = gzip(pytorch_file(events));
  packed[packed.size() - 6] ^= 1;  // In the checksum.
  EXPECT_THAT(input_error_of([&] { read_in_blocks(packed, "4"); }),
              HasSubstr("the compressed data is corrupt"));

  events.front() = host_event("cpu_op", std::string(1'000'001, 'n'), 1, 1);
  events.insert(events.end(), 10'000, host_event("cpu_op", "op", 1, 1));
  EXPECT_THAT(input_error_of([&] { read_in_blocks(pytorch_file(events), "4", 1'100'000); }),
              HasSubstr("longer than the limit"));
}

TEST_F(ManyThreads, ReadEachByteOnceAndStopWhenCancelled) {
  const Variable count("SCALESCOPE_THREADS", "4");
  const std::string file = file_of_rank(0);
  const std::filesystem::path path = save(file);
  const std::string fingerprint = fingerprint_of({&path, 1}).text();
  Watch watch;
  const WatchScope scope(&watch);
  EXPECT_EQ(require_run(import_paths({&path, 1})).fingerprint.text(), fingerprint);
  EXPECT_EQ(watch.bytes_to_read, std::ssize(file));
  EXPECT_EQ(watch.bytes_read, std::ssize(file));
  watch.cancelled = true;
  EXPECT_THROW(import_trace(path), Interrupted);
  EXPECT_EQ(watch.bytes_read, std::ssize(file));
}

TEST_F(ManyThreads, AFingerprintIsTheSizeAndTheStandardCrc64) {
  EXPECT_EQ(fingerprint_of(std::vector{save("123456789")}).text(), "9-995dc9bbdf1939fa");
}

}  // namespace
}  // namespace scalescope::test
