#include "probes/nvtx/nccl_calls.h"

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <utility>

namespace scalescope::nvtx {
namespace {

/// NCCL's numbers for its payloads, which lie above NVTX's first static id.
enum class Schema : uint64_t {
  init_rank = 1 << 24,
  init_all,
  all_gather = init_rank + 4,
  all_reduce,
  broadcast,
  reduce_scatter,
  reduce,
  send,
  receive,
  init_rank_config,
  init_rank_scalable,
  split,
  shrink = init_rank + 15,
  all_to_all,
  gather,
  scatter,
  first_configured = init_rank + 25,  // The collectives again, with a configuration for the one call.
  last_configured = init_rank + 32,
};

bool is_one_of(const Payload& payload, std::initializer_list<Schema> schemas) {
  return std::ranges::count(schemas, Schema{payload.schema}) > 0;
}

template <class Field>
Field field_at(const Payload& payload, size_t offset) {
  Field field{};
  if (offset + sizeof(Field) <= payload.bytes.size())
    std::memcpy(&field, payload.bytes.data() + offset, sizeof(Field));
  return field;
}

/// From 2.25 on a payload is the communicator, the bytes, and then a root, a peer or an operator. Before,
/// it lacked the communicator, which shows in its size.
std::optional<Message> message_in(const Payload& payload) {
  using enum Schema;
  const bool point_to_point = is_one_of(payload, {send, receive});
  const bool has_argument =
      point_to_point || is_one_of(payload, {all_reduce, broadcast, reduce_scatter, reduce});
  const Schema schema{payload.schema};
  if (!has_argument && !is_one_of(payload, {all_gather, all_to_all, gather, scatter}) &&
      (schema < first_configured || schema > last_configured)) {
    return std::nullopt;
  }
  const bool names_communicator = payload.bytes.size() >= (has_argument ? 24U : 16U);
  return Message{.bytes = field_at<int64_t>(payload, names_communicator ? 8 : 0),
                 .communicator = names_communicator ? field_at<uint64_t>(payload, 0) : 0,
                 .point_to_point = point_to_point};
}

void add_to(NcclGroup& group, const Message& message) {
  if (group.calls++ == 0) {
    group.sum = message;
    return;
  }
  if (__builtin_add_overflow(group.sum.bytes, message.bytes, &group.sum.bytes)) group.sum.bytes = -1;
  group.sum.point_to_point = group.sum.point_to_point && message.point_to_point;
  if (group.sum.communicator != message.communicator) group.sum.communicator = 0;
}

}  // namespace

Message NcclCalls::begin(std::string_view name, const Payload& payload, NcclGroup& group) {
  if (name == "ncclGroupStart") {
    ++group.depth;
  } else if (name == "ncclGroupEnd") {
    if (group.depth == 1) return launch(std::exchange(group, {}).sum);
    if (group.depth > 1) --group.depth;
  } else if (const std::optional<Message> message = message_in(payload)) {
    if (group.depth == 0) return launch(*message);
    add_to(group, *message);
  }
  return {};
}

/// All ranks issue a communicator's collectives in one order, so counting them gives the same numbers.
Message NcclCalls::launch(Message message) {
  if (message.communicator == 0 || message.point_to_point) return message;
  message.sequence = launches_[message.communicator]++;
  return message;
}

/// The payload is the hash, the size and the rank. Before 2.25 it was shorter, and had no hash. One that is
/// made in a group, or without blocking, has none yet. The counts of a split or a shrink are the parent's.
std::optional<Communicator> communicator_in(const Payload& payload) {
  using enum Schema;
  const auto hash = field_at<uint64_t>(payload, 0);
  if (hash == 0 || payload.bytes.size() < 16) return std::nullopt;
  if (is_one_of(payload, {split, shrink})) return Communicator{hash};
  if (is_one_of(payload, {init_all})) return Communicator{hash, field_at<int32_t>(payload, 8)};
  if (!is_one_of(payload, {init_rank, init_rank_config, init_rank_scalable})) return std::nullopt;
  return Communicator{hash, field_at<int32_t>(payload, 8), field_at<int32_t>(payload, 12)};
}

std::string group_name(uint64_t communicator, bool point_to_point) {
  std::array<char, 32> name{};
  std::snprintf(name.data(), name.size(), "nccl %016" PRIx64 "%s", communicator,
                point_to_point ? " p2p" : "");
  return name.data();
}

}  // namespace scalescope::nvtx
