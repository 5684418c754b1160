#pragma once

#include <string>

namespace scalescope {

std::string host_name();

/// The same for all processes under one running kernel, whatever their containers. Else the host's name.
std::string boot_id();

}  // namespace scalescope
