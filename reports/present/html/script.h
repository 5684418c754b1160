#pragma once

#include <string_view>

namespace scalescope::reports {

/// The text of page.js, which the build puts into script.cpp.in.
std::string_view page_script();

}  // namespace scalescope::reports
