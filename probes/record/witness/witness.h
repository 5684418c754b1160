#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "probes/record/witness/protocol.h"

namespace scalescope::record {

/// A second child that gets whatever signals are sent to a program along with others: to its process group,
/// to every process of a job, or by a pattern on its command line.
class Witness {
 public:
  /// Throws RunError if it cannot be started.
  explicit Witness(const std::vector<std::string>& command);
  ~Witness();
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;

  /// The signals since the last call that `program` must have got too. None if the witness is gone.
  witness::SignalSet signals_shared_with(pid_t program);

 private:
  pid_t process_ = 0;
  int socket_ = -1;
};

/// `words` as the null-terminated array that exec takes.
std::vector<char*> pointers_to(std::vector<std::string>& words);

}  // namespace scalescope::record
