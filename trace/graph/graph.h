#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "support/resources/bulk.h"
#include "trace/graph/collectives.h"
#include "trace/model/trace.h"

namespace scalescope {

/// The order that a trace implies: each work follows its launch, the work before it on its stream, and the
/// other ranks of its collective. It refers to the trace, which must outlive it.
class Graph {
 public:
  explicit Graph(const Trace& trace);

  const Trace& trace() const { return trace_; }

  /// The call that issued device work. Work with no launch record counts as issued with the work before
  /// it on its stream; no_id if that has none either.
  SliceId issuer(SliceId work) const;
  /// When the issuer began. Work at the head of a stream that has no issuer was issued before the
  /// recording; on a stream with no launch records at all, work counts as issued when it starts.
  int64_t issued_ns(SliceId work) const;
  /// Whether work was issued by then, or has no issuer to say otherwise.
  bool may_be_issued_by(SliceId work, int64_t time_ns) const {
    return issuer(work) == no_id || issued_ns(work) <= time_ns;
  }

  /// The work before this on its stream, or no_id.
  SliceId previous(SliceId work) const;

  std::span<const CollectiveNode> collectives() const { return matching_.collectives; }
  /// The members of all, rank by rank and in the order of issue. In this order a pass has one rank's slices
  /// in hand at a time.
  std::span<const SliceId> members() const { return members_; }
  /// `work` must be a collective.
  const CollectiveNode& collective_of(SliceId work) const {
    return matching_.collectives[collective_[index_of(work)]];
  }
  /// How many collectives were not found on every recorded member of their group.
  int64_t unmatched_collectives() const { return matching_.unmatched; }

 private:
  /// Among all device work.
  SliceId index_of(SliceId work) const { return work - host_slices_before_[trace_.track_id(work)]; }
  void find_issuers(TrackId stream);

  const Trace& trace_;
  std::vector<SliceId> host_slices_before_;  // By track.
  BulkVector<SliceId> issuer_;               // The work itself on a stream with no launch records.
  BulkVector<uint32_t> collective_;
  BulkVector<SliceId> members_;
  CollectiveMatching matching_;
};

}  // namespace scalescope
