#pragma once

// A run's collectives, by the kind of group that they run in and by what they do.

#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

#include "reports/analysis/ledger/ledger.h"
#include "reports/model/report.h"

namespace scalescope::reports {

/// Groups of one shape have one purpose, as all tensor-parallel groups of a job have.
struct GroupShape {
  int32_t size = 0;
  int32_t stride = 0;  // From one member's rank to the next; 0 if the trace does not list them.

  auto operator<=>(const GroupShape&) const = default;
};

/// A collective whose group is not stated is taken to run on all devices.
GroupShape group_shape_of(const Ledger& ledger, SliceId collective);

/// What crosses each link of a ring of `size`, as nccl-tests counts it for the bus bandwidth. 0 for an
/// operation that does not go round one.
double bus_bytes_of(CollectiveOp operation, double bytes, int32_t size);

/// One operation in the groups of one shape. Counts and times are per step, on the average device that works.
struct Traffic {
  GroupShape group;
  CollectiveOp operation = CollectiveOp::none;
  std::optional<Parallelism> purpose;  // Empty for what plain data parallelism exchanges too.
  bool size_known = false;             // Stated, or the job has only two devices.
  bool spans_machines = false;         // Stated, or taken from ranks that lie eight or more apart.
  bool narrow = false;                 // Most bytes are in numbers of 16 bits or fewer,
  bool wide = false;                   // or of 32 bits or more. Neither, if the types are unknown.
  double count = 0;
  double all_ns = 0;
  double hidden_ns = 0;   // With compute beside it.
  double exposed_ns = 0;  // Transferring with no compute beside it.
  double waiting_ns = 0;  // For a member that has not joined, likewise.
  double bus_gbs = 0;     // As nccl-tests defines it; 0 without sizes.
  double usual_gbs = 0;   // Of messages of these sizes within one machine of such GPUs; 0 if unknown.

  /// Whether compute hides a good part of it already.
  bool overlapped() const { return 3 * hidden_ns > all_ns; }
};

/// The most exposed first. Purposes are left for the topology to fill in.
std::vector<Traffic> measure_traffic(const Ledger& ledger);

/// What a piece of this device's work adds to a figure that is per step, on the average device that works.
std::vector<double> step_weights(const Ledger& ledger);

}  // namespace scalescope::reports
