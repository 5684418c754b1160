#include "trace/builder/append.h"

#include <algorithm>
#include <span>
#include <utility>

#include "support/resources/parallel.h"

namespace scalescope {
namespace {

/// Parts are copied and freed a few at a time, so that the whole can take the memory that they leave.
constexpr size_t slices_at_a_time = 1 << 19;

/// Calls `visit` with each column, and with what turns a part's value into that of the whole.
template <class Visit>
void visit_columns(const Visit& visit) {
  const auto as_it_is = [](const AddedSlices& /*part*/, auto value) { return value; };
  const auto task = [&](auto column, auto translate) { return [=, &visit] { visit(column, translate); }; };
  run_in_parallel(
      task(&SliceColumns::start_ns, as_it_is), task(&SliceColumns::end_ns, as_it_is),
      task(&SliceColumns::track, [](const AddedSlices& part, TrackId track) { return part.tracks[track]; }),
      task(&SliceColumns::name, [](const AddedSlices& part, NameId name) { return part.names[name]; }),
      task(&SliceColumns::detail,
           [](const AddedSlices& part, uint32_t id) { return id == 0 ? 0 : part.first_detail + id; }),
      task(&SliceColumns::correlation, as_it_is), task(&SliceColumns::blocks, as_it_is),
      task(&SliceColumns::details,
           [](const AddedSlices& part, SliceDetail detail) {
             if (detail.group != no_id) detail.group = part.names[detail.group];
             return detail;
           }),
      task(&SliceColumns::kind, as_it_is));
}

void append_parts(SliceColumns& slices, std::span<AddedSlices> parts) {
  visit_columns([&](auto column, const auto& translate) {
    auto& all = slices.*column;
    for (AddedSlices& part : parts) {
      const auto added = std::move(part.slices.*column);
      all.resize(all.size() + added.size());
      std::ranges::transform(added, all.end() - std::ssize(added),
                             [&](auto value) { return translate(part, value); });
    }
  });
}

}  // namespace

void append_slices(SliceColumns& slices, std::vector<AddedSlices> parts) {
  size_t details = slices.details.size();
  for (AddedSlices& part : parts)
    part.first_detail = static_cast<uint32_t>(std::exchange(details, details + part.slices.details.size()));
  visit_columns([&](auto column, const auto& /*translate*/) {
    auto& all = slices.*column;
    size_t count = all.size();
    for (const AddedSlices& part : parts) count += (part.slices.*column).size();
    // Parts may also come one at a time.
    if (count > all.capacity()) all.reserve(std::max(count, 2 * all.size()));
  });
  for (auto first = parts.begin(), end = first; first != parts.end(); first = end) {
    for (size_t count = 0; end != parts.end() && count < slices_at_a_time; ++end) count += end->slices.size();
    append_parts(slices, {first, end});
  }
}

}  // namespace scalescope
