#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "reports/analysis/ledger/ledger.h"

namespace scalescope::reports {

/// One device's part in one collective.
struct MemberRow {
  SliceId work = no_id;
  size_t collective = 0;  // The same for all its members. They count in the order in which they begin.
  size_t device = 0;
  std::optional<size_t> step;
  /// Both are known only if every member was recorded. Otherwise the transfer includes the wait.
  std::optional<size_t> last_device;
  std::optional<int64_t> wait_ns;
  int64_t transfer_ns = 0;
  int64_t exposed_wait_ns = 0;  // Its parts of the ledger's `peer_wait` and `transfer`.
  int64_t exposed_transfer_ns = 0;
  std::optional<double> bus_gbs;
};

/// Of the whole recording, by collective and then device.
std::vector<MemberRow> list_members(const Ledger& ledger);

}  // namespace scalescope::reports
