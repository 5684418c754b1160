#pragma once

#include <string>
#include <string_view>

#include "reports/present/wording/comparison_text.h"

namespace scalescope::reports {

/// The first line, by which a bot finds its earlier comment.
inline constexpr std::string_view markdown_marker = "<!-- scalescope compare -->\n";

/// A comment for a pull request, in GitHub's Markdown. No name in it becomes markup, a link or a mention.
std::string to_markdown_text(const ComparedReports& compared);

}  // namespace scalescope::reports
