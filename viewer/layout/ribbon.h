#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "reports/analysis/ledger/ledger.h"
#include "reports/model/bucket.h"
#include "support/resources/bulk.h"
#include "viewer/layout/blocks.h"

namespace scalescope::viewer {

using reports::Bucket;
using reports::PerBucket;

struct BucketTimes : PerBucket<int64_t> {
  BucketTimes& operator+=(const BucketTimes& other) {
    for (const Bucket bucket : reports::all_buckets) (*this)[bucket] += other[bucket];
    return *this;
  }
  friend BucketTimes operator-(BucketTimes left, const BucketTimes& right) {
    for (const Bucket bucket : reports::all_buckets) left[bucket] -= right[bucket];
    return left;
  }
};

/// A device's ledger as stretches with no holes between them. It keeps 13 of a segment's 32 bytes, and
/// joins neighbours that have the same explanation, so the ledger itself can be dropped.
class Ribbon {
 public:
  Ribbon() = default;
  explicit Ribbon(std::span<const reports::Segment> segments);

  size_t size() const { return buckets_.size(); }
  TimeRange time_of(size_t item) const { return {bounds_ns_[item], bounds_ns_[item + 1]}; }
  Bucket bucket(size_t item) const { return buckets_[item]; }
  /// What the device waits for: a host slice, work on another device, or no_id.
  SliceId blamed(size_t item) const { return blamed_[item]; }
  const BlockSums<BucketTimes>& blocks() const { return blocks_; }
  void add_to(BucketTimes& times, size_t item) const { times[buckets_[item]] += time_of(item).length_ns(); }

  BucketTimes times_of(const Fold& fold) const { return blocks_.sum(*this, fold.first, fold.last); }
  /// Stretches are clipped to the range, so that ranges add up.
  BucketTimes times_in(TimeRange range) const;
  /// The stretch at this time, or size().
  size_t item_at(int64_t time_ns) const;

 private:
  BulkVector<int64_t> bounds_ns_;
  BulkVector<Bucket> buckets_;
  BulkVector<SliceId> blamed_;
  BlockSums<BucketTimes> blocks_;
};

}  // namespace scalescope::viewer
