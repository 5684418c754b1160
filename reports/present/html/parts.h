#pragma once

// What all our pages are made of.

#include <string>
#include <string_view>
#include <vector>

#include "reports/present/html/markup.h"
#include "support/text/table.h"

namespace scalescope::reports {

void add_section(Markup& page, std::string_view heading, std::string_view caption, const Markup& content);

/// `tag` is "th" or "td".
Markup table_row(std::string_view tag, const std::vector<std::string>& cells);
/// The first row holds the headings. Columns that are empty below them are left out.
Markup figure_table(std::vector<TableRow> rows);

/// `content` with the head, the style sheet and the footer. It loads nothing, and has a script only to zoom
/// its ribbons, if it has any.
std::string whole_page(std::string_view title, const Markup& content, std::string_view version,
                       std::string_view command);

}  // namespace scalescope::reports
