#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace scalescope {

/// The choice that takes the fewest edits to reach from `word`, ignoring case. Empty unless it is near: one
/// edit in four letters, or one is a part of the other.
std::string nearest(std::string_view word, const std::vector<std::string>& choices);
/// "; the nearest is 'conv'", or nothing.
std::string nearest_clause(std::string_view word, const std::vector<std::string>& choices);

/// "unknown layer 'convv'; the nearest is 'conv' (choices: add, conv, ...)".
std::string unknown_choice(std::string_view what, std::string_view word,
                           const std::vector<std::string>& choices);

/// The keys of a map or a JSON object, as choices.
template <class Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  if constexpr (requires { map.items(); }) {
    for (const auto& item : map.items()) keys.push_back(item.key());
  } else {
    for (const auto& item : map) keys.emplace_back(item.first);
  }
  return keys;
}

}  // namespace scalescope
