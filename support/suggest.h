#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace scalescope {

/// The choice that takes the fewest edits to reach from `word`, ignoring case; empty with no choices.
std::string nearest(std::string_view word, const std::vector<std::string>& choices);

/// "unknown layer 'convv'; the nearest is 'conv' (choices: add, conv, ...)".
std::string unknown_choice(std::string_view what, std::string_view word,
                           const std::vector<std::string>& choices);

}  // namespace scalescope
