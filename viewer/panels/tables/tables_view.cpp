#include "viewer/panels/tables/tables_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "reports/model/phrases.h"
#include "support/text/text.h"
#include "trace/model/chrome_terms.h"
#include "viewer/ui/widgets.h"

namespace scalescope::viewer {
namespace {

TableCell unknown_cell() {
  return {"–"};
}

TableCell duration_cell(std::optional<int64_t> ns) {
  return ns ? TableCell{duration_text(*ns), static_cast<double>(*ns)} : unknown_cell();
}

TableCell count_cell(int64_t count) {
  return {format_count(count), static_cast<double>(count)};
}

TableCell kernel_cell(const Timeline& timeline, const WorkTables& tables, size_t index, size_t column) {
  const reports::KernelRow& row = tables.kernels[index];
  const double share =
      static_cast<double>(row.total_ns) / static_cast<double>(std::max<int64_t>(tables.kernels_ns, 1));
  switch (column) {
    case 0: return {timeline.name(row.name)};
    case 1:
      return row.launching_operator == no_id ? unknown_cell()
                                             : TableCell{timeline.name(row.launching_operator)};
    case 2: return count_cell(row.calls);
    case 3: return duration_cell(row.total_ns);
    case 4: return {reports::percent(share), share};
    case 5: return duration_cell(row.total_ns / row.calls);
    default: return duration_cell(row.longest_ns);
  }
}

TableCell collective_cell(const Timeline& timeline, const CollectiveLine& line, size_t column) {
  const reports::MemberRow& member = line.member;
  const CollectiveOp operation = timeline.trace().operation(member.work);
  const auto bytes = static_cast<double>(timeline.trace().detail(member.work).bytes);
  switch (column) {
    case 0:
      return {operation == CollectiveOp::none ? timeline.name_of(member.work)
                                              : std::string(chrome::term(chrome::collective_ops, operation))};
    case 1:
      return member.last_device ? TableCell{timeline.devices()[*member.last_device].label,
                                            static_cast<double>(*member.last_device)}
                                : unknown_cell();
    case 2: return count_cell(static_cast<int64_t>(member.step.value_or(0)));
    case 3: return count_cell(static_cast<int64_t>(line.members));
    case 4: return bytes < 0 ? unknown_cell() : TableCell{format_bytes(bytes), bytes};
    case 5: return duration_cell(member.wait_ns);
    case 6: return duration_cell(member.transfer_ns);
    case 7: return duration_cell(line.exposed_ns);
    default:
      return member.bus_gbs ? TableCell{fmt::format("{:.3g}", *member.bus_gbs), member.bus_gbs}
                            : unknown_cell();
  }
}

}  // namespace

void TablesView::draw_kernels(Ui& ui, Session& session, const WorkTables& tables) {
  constexpr std::array<SortableColumn, 7> columns{{{"Kernel"},
                                                   {"Launched by"},
                                                   {"Calls", 70},
                                                   {"Total", 70},
                                                   {"Share", 60},
                                                   {"Mean", 70},
                                                   {"Longest", 76}}};
  card_title(ui, "Kernels", "in all steps, on all devices; click for the longest");
  const auto cell = [&](size_t row, size_t column) { return kernel_cell(*timeline_, tables, row, column); };
  if (const auto row =
          sortable_table(ui, {"kernel table", columns, tables.kernels.size(), cell, {}, 0, &kernel_order_}))
    session.show_slice(tables.kernels[*row].longest);
}

void TablesView::draw_collectives(Ui& ui, Session& session, const WorkTables& tables) {
  constexpr std::array<SortableColumn, 9> columns{{{"Collective"},
                                                   {"Last to arrive"},
                                                   {"Step", 56},
                                                   {"Recorded", 78},
                                                   {"Bytes", 70},
                                                   {"Longest wait", 98},
                                                   {"Transfer", 76},
                                                   {"Not hidden", 88},
                                                   {"Bus GB/s", 78}}};
  const bool all_met = std::ranges::all_of(
      tables.collectives, [](const CollectiveLine& line) { return line.member.wait_ns.has_value(); });
  card_title(ui, "Collectives",
             all_met ? "click for the member that waits longest"
                     : "where ranks are missing, the transfer includes waiting for them");
  const auto cell = [&](size_t row, size_t column) {
    return collective_cell(*timeline_, tables.collectives[row], column);
  };
  if (const auto row = sortable_table(
          ui, {"collective table", columns, tables.collectives.size(), cell, {}, 0, &collective_order_}))
    session.show_slice(tables.collectives[*row].member.work);
}

void TablesView::draw(Ui& ui, Session& session, const WorkTables& tables) {
  const float room = std::max(ImGui::GetContentRegionAvail().y, ui.px(300));
  const float height = tables.collectives.empty() ? room : (room - ImGui::GetStyle().ItemSpacing.y) / 2;
  card(ui, "kernels", {0, height}, [&] { draw_kernels(ui, session, tables); });
  if (!tables.collectives.empty())
    card(ui, "collectives", {0, height}, [&] { draw_collectives(ui, session, tables); });
}

}  // namespace scalescope::viewer
