#pragma once

#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include "support/error.h"

namespace scalescope::engine {

/// Throws RunError if the system has no thread to give, as under a container's limit on processes.
template <class Body>
std::thread start_thread(Body body) {
  try {
    return std::thread(std::move(body));
  } catch (const std::system_error& error) {
    throw RunError(std::string("cannot start a thread: ") + error.what());
  }
}

}  // namespace scalescope::engine
