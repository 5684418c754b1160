#pragma once

#include <stdexcept>

namespace scalescope::cupti {

/// CUPTI is missing, another tool holds it, or it refused a call. The message says which. The program
/// can go on untraced.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace scalescope::cupti
