#include "probes/import/smi/smi.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "probes/import/smi/readings.h"
#include "support/error.h"
#include "support/text.h"

namespace scalescope::smi {
namespace {

/// In the order of Format.
constexpr std::array parsers{parse_query, parse_dmon, parse_table, parse_gpustat, parse_bare_query};

/// Times of day become times from the second day on, so that they pass midnight and never start at 0.
/// Returns false unless all rows have stamps of one kind.
bool make_stamps_continuous(std::vector<Reading>& rows) {
  const std::optional<Stamp> first = rows.front().stamp;
  const auto alike = [&](const Reading& row) { return row.stamp && row.stamp->dated == first->dated; };
  if (!first || !std::ranges::all_of(rows, alike)) return false;
  constexpr int64_t most_days = 10'000;
  int64_t days = first->ns < ns_per_day ? 1 : 0;
  int64_t before_ns = first->ns;
  for (Reading& row : rows) {
    if (!first->dated && row.stamp->ns < before_ns - ns_per_day / 2) days = std::min(days + 1, most_days);
    before_ns = row.stamp->ns;
    row.stamp->ns += days * ns_per_day;
  }
  return true;
}

struct GpuSoFar {
  Device device;
  std::string_view name;
  int64_t samples = 0;
  int64_t stamp_ns = -1;
  int64_t repeats = 0;  // Of that stamp, which may be coarser than the sampling.
};

TraceBuilder trace_of(Readings& readings, const std::string& origin) {
  TraceBuilder builder;
  builder.add_rank({.origin = origin});
  const bool timed = make_stamps_continuous(readings.rows);
  number_gpus(readings);
  std::array<NameId, gauge_names.size()> names{};
  std::ranges::transform(gauge_names, names.begin(),
                         [&](std::string_view name) { return builder.intern(name); });

  std::map<int32_t, GpuSoFar> gpus;
  for (const Reading& row : readings.rows) {
    GpuSoFar& gpu = gpus[row.gpu];
    gpu.device.index = row.gpu;
    if (gpu.name.empty()) gpu.name = row.name;
    // A table cuts names short, and drivers differ in what they put before them, but the size tells.
    if (row.memory_total && gpu.device.memory_bytes > 0 && row.name != gpu.name &&
        std::abs(*row.memory_total / static_cast<double>(gpu.device.memory_bytes) - 1) > 0.2) {
      throw InputError(fmt::format("{}: expected one machine, but GPU {} is both {} and {}; split the log",
                                   quote(origin), row.gpu, quote(gpu.name), quote(row.name)));
    }
    if (row.memory_total) gpu.device.memory_bytes = std::llround(*row.memory_total);
    int64_t time_ns = gpu.samples++ * untimed_sample_ns;
    if (timed) {
      gpu.repeats = row.stamp->ns == gpu.stamp_ns ? gpu.repeats + 1 : 0;
      gpu.stamp_ns = row.stamp->ns;
      time_ns = gpu.stamp_ns + gpu.repeats * 1'000'000;
    }
    for (size_t gauge = 0; gauge < names.size(); ++gauge) {
      if (const std::optional<float> value = row.gauges.values[gauge])
        builder.add_counter({.device = row.gpu, .name = names[gauge], .time_ns = time_ns, .value = *value});
    }
  }
  for (auto& [index, gpu] : gpus) {
    gpu.device.name = printable(gpu.name, 100);
    builder.add_device(std::move(gpu.device));
  }

  for (const std::string& remark : readings.remarks) builder.remark(remark);
  if (!timed && readings.rows.size() > gpus.size())
    builder.remark("The samples have no usable times, so they are drawn a second apart.");
  if (!readings.first_damage.empty())
    builder.remark("Damaged rows were left out; the first is " + readings.first_damage + ".");
  builder.note(Defect::malformed_event, readings.damaged);
  builder.note(Defect::truncated_file, readings.cut_off ? 1 : 0);
  return builder;
}

}  // namespace

void Readings::add(const Reading& reading, const plain::Lines& at) {
  if (reading.gpu >= max_gpus) return drop(at, fmt::format("a GPU's index below the limit of {}", max_gpus));
  if (rows.size() == max_readings)
    return refuse(at, fmt::format("more than the limit of {} readings; take a part of the log",
                                  format_count(max_readings)));
  if (std::ranges::any_of(reading.gauges.values, [](const auto& value) { return value.has_value(); }))
    rows.push_back(reading);
}

void Readings::drop(const plain::Lines& at, std::string_view expected) {
  if (at.unfinished()) {
    cut_off = true;
  } else if (damaged++ == 0) {
    first_damage = fmt::format("line {}: expected {}", at.number(), expected);
  }
}

void Readings::refuse(const plain::Lines& at, std::string_view why) {
  if (refusal.empty()) refusal = fmt::format("line {}: {}", at.number(), why);
}

std::optional<Format> format_of(std::string_view text) {
  std::optional<Format> best;
  std::pair<size_t, bool> most{0, false};
  for (const Format format :
       {Format::query, Format::dmon, Format::table, Format::gpustat, Format::bare_query}) {
    if (format == Format::bare_query && best) break;
    const Readings readings = parsers[static_cast<size_t>(format)](text);
    const std::pair found(readings.rows.size(), readings.header_line > 0);
    if (found <= most) continue;
    most = found;
    best = format;
  }
  return best;
}

TraceBuilder read_log(std::string_view text, Format format, const std::string& origin) {
  Readings readings = parsers[static_cast<size_t>(format)](text);
  // Where most rows do not fit the header, the few that do are not to be trusted either.
  if (readings.refusal.empty() && std::cmp_greater(readings.damaged, readings.rows.size()))
    readings.refusal = readings.first_damage;
  if (readings.refusal.empty() && readings.rows.empty()) {
    readings.refusal = fmt::format("line {}: expected a GPU's utilization, memory or power after this header",
                                   readings.header_line);
  }
  if (!readings.refusal.empty()) throw InputError(fmt::format("{}, {}", quote(origin), readings.refusal));
  return trace_of(readings, origin);
}

}  // namespace scalescope::smi
