#include "reports/present/html/parts.h"

#include "reports/present/html/script.h"
#include "reports/present/html/style.h"

namespace scalescope::reports {

void add_section(Markup& page, std::string_view heading, std::string_view caption, const Markup& content) {
  page.add("<section><h2>{}</h2>\n", heading);
  if (!caption.empty()) page.add("<p class='soft'>{}</p>\n", caption);
  page.add("{}</section>\n", content);
}

Markup table_row(std::string_view tag, const std::vector<std::string>& cells) {
  Markup row;
  for (const std::string& cell : cells) row.add("<{0}>{1}</{0}>", tag, cell);
  return row;
}

Markup figure_table(std::vector<TableRow> rows) {
  Markup table;
  if (rows.empty()) return table;
  std::vector<TableColumn> columns(rows.front().size());
  drop_empty_columns(columns, rows);
  table.add("<div class='wide'><table class='figures'>");
  for (const TableRow& row : rows)
    table.add("<tr>{}</tr>\n", table_row(&row == &rows.front() ? "th" : "td", row));
  table.add("</table></div>\n");
  return table;
}

std::string whole_page(std::string_view title, const Markup& content, std::string_view version,
                       std::string_view command) {
  const bool zooms = content.html().find("<figure class='ribbon'") != std::string::npos;
  Markup head;
  head.add(
      "<meta charset='utf-8'>\n<meta name='viewport' "
      "content='width=device-width,initial-scale=1'>\n<title>{}</title>\n",
      title);
  Markup body;
  body.add("<main>\n{}<footer><p>scalescope {}</p><p><code>{}</code></p></footer>\n</main>\n", content,
           version, command);
  return fmt::format(
      "<!doctype html>\n<html lang='en'>\n<head>\n{}"
      "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src "
      "'unsafe-inline'{}\">\n"
      "<style>\n{}</style>\n</head>\n<body>\n{}{}</body>\n</html>\n",
      head.html(), zooms ? "; script-src 'unsafe-inline'" : "", style_sheet(), body.html(),
      zooms ? fmt::format("<script>\n{}</script>\n", page_script()) : "");
}

}  // namespace scalescope::reports
