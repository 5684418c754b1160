#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "trace/model/trace.h"

namespace scalescope {

/// Members run at the same time. If one starts this long after another has ended, the match is wrong or the
/// clocks disagree.
inline constexpr int64_t max_member_skew_ns = 100'000;

/// One collective across its ranks.
struct CollectiveNode {
  std::vector<SliceId> members;  // One for each device on which it was found.
  /// The member that started last. no_id unless every member is known, since only then can waiting be
  /// told from transferring.
  SliceId last = no_id;
};

struct CollectiveMatching {
  std::vector<CollectiveNode> collectives;
  int64_t unmatched = 0;
};

/// Puts each of `work`, with each device's in the order of issue, into exactly one collective: by group and
/// sequence number, or by order within the group where the numbers are unknown. A send and its receive are a
/// collective of two.
CollectiveMatching match_collectives(const Trace& trace, std::span<const SliceId> work);

}  // namespace scalescope
