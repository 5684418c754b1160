#pragma once

// NVTX ranges in the domain "scalescope", for Nsight Systems. With no tool attached a call costs a few
// nanoseconds, and in a build with no toolkit it does nothing.

#include <string_view>

namespace scalescope::nvtx {

/// A name that is handed to the tool once, so that opening a range copies no text.
class RangeName {
 public:
  RangeName() = default;
  explicit RangeName(std::string_view text);

  /// Opens a range on this thread, inside those that are open.
  void push() const;

 private:
  void* handle_ = nullptr;
};

/// Ends this thread's innermost range.
void pop();

}  // namespace scalescope::nvtx
