#include "support/text/screen.h"

#include <algorithm>
#include <ranges>

#include "support/text/text.h"

namespace scalescope {
namespace {

constexpr size_t max_paragraph_characters = 8 * screen_columns;
constexpr size_t max_code_lines = 12;

std::string styled(std::string_view line, const ByteStyles& styles) {
  std::string text;
  std::string_view current;
  for (size_t at = 0; at <= line.size(); ++at) {
    const std::string_view wanted =
        at < std::min(line.size(), styles.size()) ? styles[at] : std::string_view();
    if (wanted != current) text.append("\x1b[").append(wanted.empty() ? "0" : wanted).append("m");
    current = wanted;
    text += line.substr(at, 1);
  }
  return text;
}

}  // namespace

void Screen::line(std::string_view text, const ByteStyles& styles) {
  if (gap_) text_ += '\n';
  gap_ = false;
  text_ += styled(fitted(text.substr(0, text.find_last_not_of(' ') + 1), screen_columns), styles) + '\n';
}

void Screen::code(std::string_view text, size_t indent) {
  const std::vector<std::string> lines = split(text, '\n');
  for (const std::string& each : lines | std::views::take(max_code_lines))
    line(std::string(indent, ' ') + each);
}

void Screen::table(const std::vector<TableColumn>& columns, const std::vector<TableRow>& rows) {
  const auto too_wide = [](const std::string& each) { return count_characters(each) > screen_columns; };
  // Columns move closer before a figure is cut off.
  std::vector<TableColumn> closer = columns;
  for (TableColumn& column : closer) column.gap = std::min<size_t>(column.gap, 1);
  std::vector<std::string> lines = table_lines(columns, rows);
  if (std::ranges::any_of(lines, too_wide)) lines = table_lines(closer, rows);
  for (const std::string& each : lines) line(each);
}

void Screen::paragraph(std::string_view text, size_t indent, size_t hang) {
  std::string current(indent, ' ');
  bool empty = true;
  for (const std::string& word : split(printable(text, max_paragraph_characters), ' ')) {
    if (!empty && count_characters(current) + 1 + count_characters(word) > screen_columns) {
      line(current);
      current.assign(indent + hang, ' ');
      empty = true;
    }
    current += empty ? word : " " + word;
    empty = false;
  }
  line(current);
}

}  // namespace scalescope
