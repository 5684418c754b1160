#include "trace/builder/exchanges.h"

#include <unordered_map>
#include <utility>
#include <vector>

namespace scalescope {
namespace {

/// For each host slice that launched collectives, directly or not, how many.
std::unordered_map<SliceId, int> count_collectives_within(const Trace& trace, const RankTracks& rank) {
  constexpr int max_levels = 16;  // The operators of c10d are the first few around a launch.
  std::unordered_map<SliceId, int> counts;
  for (const SliceId work : trace.work_of(rank)) {
    if (trace.kind(work) != SliceKind::collective) continue;
    SliceId caller = trace.launch(work);
    for (int level = 0; caller != no_id && level < max_levels; ++level, caller = trace.parent(caller))
      ++counts[caller];
  }
  return counts;
}

/// The innermost operator or range around a kernel's launch, or no_id.
SliceId launching_operator(const Trace& trace, SliceId kernel) {
  SliceId caller = trace.launch(kernel);
  while (caller != no_id && trace.kind(caller) == SliceKind::call) caller = trace.parent(caller);
  return caller;
}

/// A size or a number is that of one call, so it says nothing of a call's several kernels.
void inherit(SliceDetail& own, const SliceDetail& caller, bool only_kernel) {
  if (own.operation == CollectiveOp::none) own.operation = caller.operation;
  if (own.group == no_id) own.group = caller.group;
  if (own.group_size == 0) own.group_size = caller.group_size;
  if (own.element_bytes == 0) own.element_bytes = caller.element_bytes;
  if (!only_kernel) return;
  if (own.bytes < 0) own.bytes = caller.bytes;
  if (own.sequence < 0) own.sequence = caller.sequence;
  if (own.peer_rank < 0) own.peer_rank = caller.peer_rank;
}

}  // namespace

void find_collective_kernels(const Trace& trace, const RankTracks& rank, SliceColumns& slices) {
  if (trace.info().threads_are_devices) return;  // Its kernels bear the names of operators.
  for (const SliceId work : trace.work_of(rank)) {
    if (trace.kind(work) == SliceKind::kernel && trace.meaning(work).work == SliceKind::collective)
      slices.kind[work] = SliceKind::collective;
  }
  if (!trace.mentions(Topic::exchange)) return;
  // Beside a known collective, an operator's other kernels only pack and unpack, as the framework's own do.
  const std::unordered_map<SliceId, int> known = count_collectives_within(trace, rank);
  for (const SliceId work : trace.work_of(rank)) {
    if (trace.kind(work) != SliceKind::kernel || trace.meaning(work).framework != Framework::none) continue;
    const SliceId caller = launching_operator(trace, work);
    if (caller != no_id && trace.meaning(caller).has(Topic::exchange) && !known.contains(caller))
      slices.kind[work] = SliceKind::collective;
  }
}

std::vector<std::pair<SliceId, SliceDetail>> inherit_collective_details(const Trace& trace,
                                                                        const RankTracks& rank) {
  std::vector<std::pair<SliceId, SliceDetail>> changed;
  const std::unordered_map<SliceId, int> counts = count_collectives_within(trace, rank);
  for (const SliceId work : trace.work_of(rank)) {
    if (trace.kind(work) != SliceKind::collective) continue;
    SliceDetail detail = trace.detail(work);
    // What a process group states of its call comes before the shapes of an operator's tensors.
    for (const bool stated : {true, false}) {
      for (SliceId caller = trace.launch(work); counts.contains(caller); caller = trace.parent(caller)) {
        if ((trace.detail(caller).operation != CollectiveOp::none) == stated)
          inherit(detail, trace.detail(caller), counts.at(caller) == 1);
      }
    }
    if (detail != trace.detail(work)) changed.emplace_back(work, detail);
  }
  return changed;
}

}  // namespace scalescope
