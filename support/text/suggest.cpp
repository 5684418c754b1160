#include "support/text/suggest.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "support/text/text.h"

namespace scalescope {
namespace {

/// Swapping two neighbours is one edit.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> earlier(to.size() + 1);
  std::vector<size_t> above(earlier.size());
  std::vector<size_t> row(earlier.size());
  std::iota(row.begin(), row.end(), size_t{0});
  for (size_t line = 1; line <= from.size(); ++line) {
    earlier = std::exchange(above, row);
    row[0] = line;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replaced = above[column - 1] + (from[line - 1] == to[column - 1] ? 0 : 1);
      row[column] = std::min({replaced, above[column] + 1, row[column - 1] + 1});
      if (line > 1 && column > 1 && from[line - 1] == to[column - 2] && from[line - 2] == to[column - 1])
        row[column] = std::min(row[column], earlier[column - 2] + 1);
    }
  }
  return row.back();
}

/// Without a flag's dashes, which would make any two short flags look alike.
std::string compared_form(std::string_view word) {
  constexpr size_t compared_length = 100;
  return to_lower(word.substr(std::min(word.find_first_not_of('-'), word.size()), compared_length));
}

}  // namespace

std::string nearest(std::string_view word, const std::vector<std::string>& choices) {
  const std::string typed = compared_form(word);
  std::string best;
  std::pair best_score{true, std::numeric_limits<size_t>::max()};
  for (const std::string& choice : choices) {
    const std::string known = compared_form(choice);
    // A part of a name ("tower" for "tower-alternation") is nearer than any misspelling.
    const bool is_part = typed.size() >= 3 && known.find(typed) != std::string::npos;
    const bool goes_on = known.size() >= 4 && typed.starts_with(known);
    const size_t edits = edit_distance(typed, known);
    if (!is_part && !goes_on && edits > (std::max(typed.size(), known.size()) + 1) / 4) continue;
    if (const std::pair score{!is_part, edits}; score < best_score) {
      best_score = score;
      best = choice;
    }
  }
  return best;
}

std::string nearest_clause(std::string_view word, const std::vector<std::string>& choices) {
  const std::string near = nearest(word, choices);
  return near.empty() ? "" : "; the nearest is " + quote(near);
}

std::string unknown_choice(std::string_view what, std::string_view word,
                           const std::vector<std::string>& choices) {
  if (choices.empty()) return fmt::format("unknown {} {}; there are none", what, quote(word));
  return fmt::format("unknown {} {}{} (choices: {})", what, quote(word), nearest_clause(word, choices),
                     printable(join(choices, ", "), 500));
}

}  // namespace scalescope
