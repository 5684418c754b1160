#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

namespace scalescope::engine {

/// Zeroed memory, aligned to a cache line. Its pages have been touched, so no kernel pays for faults.
class HostMemory {
 public:
  HostMemory() = default;
  /// Throws a RunError that names `purpose` if the system refuses.
  HostMemory(size_t bytes, std::string_view purpose);

  std::byte* data() const { return data_.get(); }

 private:
  std::unique_ptr<std::byte, std::function<void(std::byte*)>> data_;
};

}  // namespace scalescope::engine
