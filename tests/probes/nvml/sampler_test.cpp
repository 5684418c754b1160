#include "probes/nvml/sampler.h"

#include <gmock/gmock.h>

#include <array>
#include <cstdlib>
#include <map>
#include <thread>

#include "probes/nvml/uuid.h"

namespace scalescope::nvml {
namespace {

using testing::ElementsAre;
using testing::Pair;

const std::string first_gpu = "GPU-00000000-0000-0000-0000-000000000001";
const std::string second_gpu = "GPU-00000000-0000-0000-0000-000000000002";

std::map<std::string_view, double> gauges_of(const std::vector<Sample>& samples, int32_t gpu) {
  std::map<std::string_view, double> gauges;
  for (const Sample& sample : samples) {
    if (sample.gpu == gpu) gauges[sample.name] = sample.value;
  }
  return gauges;
}

TEST(Nvml, ReadsTheGaugesThatEachGpuHas) {
  Sampler sampler;
  EXPECT_THAT(sampler.uuids(), ElementsAre(first_gpu, second_gpu));
  const std::vector<Sample> samples = sampler.take();
  EXPECT_THAT(gauges_of(samples, 0), ElementsAre(Pair("memory_bytes", 2600), Pair("power_watts", 310),
                                                 Pair("throttled", 1), Pair("utilization_percent", 87)));
  EXPECT_THAT(gauges_of(samples, 1),
              ElementsAre(Pair("memory_bytes", 2600), Pair("throttled", 0), Pair("utilization_percent", 0)));
}

std::map<std::string_view, double> gauges_on(const char* machine, const std::string& uuid) {
  setenv("STANDIN_NVML", machine, 1);
  const std::vector<Sample> samples = Sampler(std::array{uuid}, std::chrono::hours(1)).take();
  unsetenv("STANDIN_NVML");
  return gauges_of(samples, 0);
}

TEST(Nvml, TakesWhatAnOldDriverOffers) {
  EXPECT_THAT(gauges_on("old", first_gpu),
              testing::IsSupersetOf({Pair("memory_bytes", 3000.0), Pair("power_watts", 250.5)}));
}

TEST(Nvml, GivesAMigInstanceItsOwnMemoryAndThePowerOfItsCard) {
  EXPECT_THAT(gauges_on("mig", "GPU-00000000-0000-0000-0000-000000000003"),
              ElementsAre(Pair("memory_bytes", 700), Pair("power_watts", 310), Pair("throttled", 1)));
}

TEST(Nvml, GoesOnSampling) {
  Sampler sampler({}, std::chrono::milliseconds(1));
  const int64_t first_ns = sampler.take().front().time_ns;
  std::vector<Sample> later;
  while ((later = sampler.take()).empty()) std::this_thread::yield();
  EXPECT_GT(later.back().time_ns, first_ns);
}

TEST(Nvml, GivesSamplesToEachDeviceOnTheGpu) {
  Sampler sampler(std::array{second_gpu}, std::chrono::hours(1));
  TraceBuilder builder;
  sampler.take_into(builder, std::array{Device{.rank = 0, .index = 0, .uuid = first_gpu},
                                        Device{.rank = 1, .index = 1, .uuid = second_gpu},
                                        Device{.rank = 2, .index = 2, .uuid = second_gpu}});
  const Trace trace = std::move(builder).finish();
  std::map<int32_t, int> counts;
  for (const CounterSample& sample : trace.counters()) ++counts[sample.device];
  EXPECT_THAT(counts, ElementsAre(Pair(1, 3), Pair(2, 3)));
}

TEST(Nvml, WritesUuidsAsTheDriverDoes) {
  const std::array<char, 16> bytes{'\x01', '\x23', '\x45', '\x67', '\x89', '\xab', '\xcd', '\xef',
                                   '\xff', '\x00', '\x10', '\x20', '\x30', '\x40', '\x50', '\x60'};
  EXPECT_EQ(format_uuid(bytes), "GPU-01234567-89ab-cdef-ff00-102030405060");
}

}  // namespace
}  // namespace scalescope::nvml
