#include "reports/present/html/style.h"

#include <fmt/format.h>

#include <string_view>

#include "reports/present/charts/lateness.h"
#include "reports/present/charts/palette.h"

namespace scalescope::reports {
namespace {

constexpr std::string_view light_page =
    R"(:root{color-scheme:light dark;--page:#f4f5f7;--card:#fff;--ink:#1b1f24;
--soft:#59626e;--rule:#dde1e6;--accent:#0063a0;--tint:#e9f2f9;--warn:#a84500;--second:#8a4fb8;--third:#7a6a00}
)";
constexpr std::string_view dark_page = R"(:root{--page:#111418;--card:#1a1e24;--ink:#e7eaee;--soft:#9ba5b1;
--rule:#30363f;--accent:#6cb8ef;--tint:#1c2b39;--warn:#f5a25d;--second:#c9a0ec;--third:#d8c85a}
)";

constexpr std::string_view page_rules = R"(*{box-sizing:border-box}
body{margin:0;background:var(--page);color:var(--ink);font:15px/1.5 system-ui,"Segoe UI",Roboto,sans-serif}
main{max-width:1080px;margin:0 auto;padding:28px 20px;display:grid;grid-template-columns:minmax(0,1fr);gap:16px}
h1,h2,h3,p,ul,dl,dd{margin:0;overflow-wrap:anywhere}
h1{font-size:26px;line-height:1.2}
h2{font-size:17px}
h3{font-size:16px}
header{display:flex;flex-wrap:wrap;align-items:center;gap:6px 14px}
header p{flex-basis:100%}
section{background:var(--card);border:1px solid var(--rule);border-radius:10px;padding:18px 20px;
display:grid;grid-template-columns:minmax(0,1fr);gap:8px;align-content:start;break-inside:avoid}
.pair{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(420px,100%),1fr));gap:16px}
.pair svg{max-width:560px}
.soft,dt,th,footer{color:var(--soft)}
.soft,footer,.legend{font-size:13.5px}
.warn{color:var(--warn)}
.badge{border:1px solid;border-radius:99px;padding:1px 11px;font-size:13px;font-weight:600;color:var(--accent)}
.badge.sim{color:var(--warn);border-style:dashed}
.badge.failed{color:var(--warn)}
.verdict{font-size:16px;gap:4px}
.verdict p:first-child{font-size:23px;font-weight:650;line-height:1.3}
article{display:grid;gap:8px;padding:12px 0 4px;border-top:1px solid var(--rule)}
h3 span{font-weight:400;color:var(--soft)}
dl{display:grid;grid-template-columns:max-content minmax(0,1fr);gap:6px 18px}
dt{grid-column:1}
dd{grid-column:2}
ul{padding-left:20px}
.legend{display:flex;flex-wrap:wrap;gap:2px 18px;padding:0;list-style:none}
.legend i{display:inline-block;width:11px;height:11px;margin-right:6px;border-radius:2px;background:var(--fill)}
.legend svg{display:inline;width:28px;height:10px;margin-right:6px}
.wide{overflow-x:auto}
.wide svg{min-width:720px}
table{width:100%;border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}
th,td{padding:6px 10px;text-align:right;white-space:nowrap;border-bottom:1px solid var(--rule)}
th{font-weight:500}
tr>:first-child,tr>:last-child{text-align:left}
td:first-child{white-space:normal;min-width:180px;overflow-wrap:anywhere}
tr.lead{background:var(--tint);font-weight:600}
svg{display:block;width:100%}
rect{fill:var(--fill,var(--soft));shape-rendering:crispEdges}
text{font-size:13px;fill:var(--ink)}
text.on{fill:var(--on);font-size:12px;pointer-events:none}
text.soft{fill:var(--soft);font-size:12px}
line{stroke:var(--rule)}
polyline{fill:none;stroke:var(--fill);stroke-width:2}
circle{fill:var(--fill)}
.ideal{--fill:var(--soft);stroke-dasharray:2 4}
.series0{--fill:var(--ink)}
.series1{--fill:var(--accent);stroke-dasharray:8 4}
.series2{--fill:var(--second);stroke-dasharray:4 3}
.series3{--fill:var(--third);stroke-dasharray:10 3 2 3}
.series4{--fill:var(--warn);stroke-dasharray:14 4}
.series5{--fill:var(--accent)}
.series6{--fill:var(--second)}
.series7{--fill:var(--third)}
.series8{--fill:var(--warn)}
.series9{--fill:var(--ink);stroke-dasharray:6 3}
.seed{stroke-width:1;stroke-dasharray:none;opacity:.3}
.three{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(260px,100%),1fr));gap:12px}
.three svg{max-width:420px}
pre{margin:0;padding:8px 12px;overflow-x:auto;border-radius:6px;background:var(--tint);font-size:13px;user-select:all}
.figures tr>:last-child{text-align:right}
text.strong{fill:currentColor;font-size:12px;font-weight:600}
.ribbon{margin:0;display:grid;grid-template-columns:max-content minmax(0,1fr);gap:4px 12px;font-size:13px}
.ribbon .rows,.ruler{margin:0;padding:0;list-style:none}
.ribbon .rows li{line-height:26px}
.ribbon svg{cursor:grab;touch-action:pan-y;user-select:none}
.ribbon path{stroke:var(--fill);stroke-width:22}
.ruler{grid-column:2;display:flex;justify-content:space-between;color:var(--soft);font-size:12px}
.ribbon .legend,figcaption{grid-column:1/-1}
figcaption{display:flex;flex-wrap:wrap;align-items:center;gap:6px}
output{flex:1 1 300px;min-width:0;padding-left:8px;overflow:hidden;white-space:nowrap;text-overflow:ellipsis;color:var(--soft)}
button{padding:2px 10px;border:1px solid var(--rule);border-radius:6px;background:var(--tint);color:inherit;font:inherit;cursor:pointer}
)";

std::string fill_rules(Theme theme) {
  std::string rules;
  const auto add = [&](std::string_view name, Colour fill) {
    rules += fmt::format(".{}{{--fill:#{:06x};--on:#{:06x}}}\n", name, fill.rgb, ink_on(fill).rgb);
  };
  for (const Bucket bucket : all_buckets) add(name_of(bucket), colour_of(bucket, theme));
  for (size_t level = 0; level < lateness_levels.size(); ++level)
    add(fmt::format("late{}", level), lateness_levels[level].colour(theme));
  return rules;
}

}  // namespace

std::string style_sheet() {
  return fmt::format("{}{}@media screen and (prefers-color-scheme:dark){{\n{}{}}}\n{}", light_page,
                     fill_rules(Theme::light), dark_page, fill_rules(Theme::dark), page_rules);
}

}  // namespace scalescope::reports
