#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "engine/backends/cuda/plugin.h"
#include "engine/backends/executor/abort.h"

namespace scalescope::engine::cuda {

/// How the processes of one session find each other: each keeps a locked file in a common folder for as
/// long as it takes part.
class Rendezvous {
 public:
  /// Publishes `offer`, which may be any bytes. Throws RunError.
  Rendezvous(const Membership& membership, int session, const std::string& offer);
  ~Rendezvous();
  Rendezvous(const Rendezvous&) = delete;
  Rendezvous& operator=(const Rendezvous&) = delete;

  /// Every rank's offer. Throws Aborted, or a RunError that names the ranks that have not come in time.
  std::vector<std::string> collect(std::chrono::duration<double> patience, Abort& abort);
  /// After collect(): the ranks that have left, and those on this host that have died.
  std::vector<int> departed() const;
  /// From now on the others count this rank as departed. Any thread may call it.
  void leave() const;

 private:
  std::filesystem::path path_of(int rank) const;
  bool has_departed(int rank) const;

  Membership membership_;
  int session_;
  int lock_ = -1;
  std::string host_;                // Empty if the folder has no locks.
  std::vector<std::string> hosts_;  // By rank.
};

/// Throws a RunError that names these ranks as gone, if there are any.
void require_none_departed(const std::vector<int>& ranks);

}  // namespace scalescope::engine::cuda
