#pragma once

// Tells in which steps, and in which of the user's functions, a cause took its time.

#include <cstddef>
#include <vector>

#include "reports/analysis/causes/shared/charge.h"

namespace scalescope::reports {

/// Finds the frames of the user's own code, as opposed to those of Python and its packages.
class UsersCode {
 public:
  explicit UsersCode(const Trace& trace);

  bool holds(SliceId slice) const {
    return trace_.kind(slice) == SliceKind::frame && by_name_[trace_.name_id(slice)];
  }
  /// The innermost such frame that is this slice or lies around it, or no_id.
  SliceId around(SliceId slice) const;

 private:
  const Trace& trace_;
  std::vector<bool> by_name_;
};

/// The few steps that hold most of what was taken; none if it is spread over the run.
std::vector<size_t> costly_steps(const Charge& charge);

/// The innermost functions of the user's own around what was taken, the costliest first.
std::vector<SourceLine> costly_functions(const Charge& charge);

}  // namespace scalescope::reports
