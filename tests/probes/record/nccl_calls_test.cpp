#include "probes/nvtx/nccl_calls.h"

#include <gmock/gmock.h>

#include <vector>

namespace scalescope::nvtx {
namespace {

enum Call : uint64_t { all_gather = 4, all_reduce = 5, send = 9, init_with_config = 11, split = 13 };

class NcclCallsTest : public testing::Test {
 protected:
  static Payload payload_of(Call call, const std::vector<uint64_t>& words) {
    return {(1 << 24) + call, std::as_bytes(std::span(words))};
  }
  Message begin(Call call, const std::vector<uint64_t>& words) {
    return calls.begin("a call", payload_of(call, words), group);
  }
  Message begin(std::string_view name) { return calls.begin(name, {}, group); }

  NcclCalls calls;
  NcclGroup group;
};

TEST_F(NcclCallsTest, NumbersTheCollectivesOfEachCommunicator) {
  calls.end(payload_of(init_with_config, {0xA, 8, 0}));
  calls.end(payload_of(split, {0xB, 0xA, 2, 0, 0}));
  EXPECT_EQ(begin(all_reduce, {0xA, 100, 0}), (Message{100, 0xA, 8, 0}));
  EXPECT_EQ(begin(all_gather, {0xB, 200}), (Message{200, 0xB, 2, 0}));
  EXPECT_EQ(begin(send, {0xA, 300, 1}), (Message{300, 0xA, 0, -1, true}));
  EXPECT_EQ(begin(all_reduce, {0xA, 400, 0}), (Message{400, 0xA, 8, 1}));
}

TEST_F(NcclCallsTest, GivesAGroupToItsOutermostEnd) {
  begin("ncclGroupStart");
  begin("ncclGroupStart");
  EXPECT_EQ(begin(all_reduce, {0xA, 100, 0}), Message{});
  EXPECT_EQ(begin("ncclGroupEnd"), Message{});
  begin(all_reduce, {0xA, 20, 0});
  EXPECT_EQ(begin("ncclGroupEnd"), (Message{120, 0xA, 0, 0}));
  begin("ncclGroupStart");
  EXPECT_EQ(begin("ncclGroupEnd"), Message{});
}

TEST_F(NcclCallsTest, ReadsPayloadsFromBeforeTheyNamedTheCommunicator) {
  EXPECT_EQ(begin(all_reduce, {100, 0}), Message{100});
  EXPECT_EQ(begin(all_gather, {200}), Message{200});
}

}  // namespace
}  // namespace scalescope::nvtx
