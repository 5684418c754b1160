#include "engine/summary/event_file.h"

#include <fmt/format.h>
#include <isa-l/crc.h>
#include <unistd.h>

#include <bit>
#include <chrono>

#include "engine/summary/histogram_limits.h"

namespace scalescope::engine {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are written as they lie in memory");

// Field numbers of TensorFlow's event.proto, summary.proto and histogram.proto.
enum EventField : uint8_t { event_wall_time = 1, event_step = 2, event_file_version = 3, event_summary = 5 };
enum SummaryField : uint8_t { summary_value = 1 };
enum ValueField : uint8_t { value_tag = 1, value_simple = 2, value_histogram = 5 };
enum HistogramField : uint8_t {
  bins_min = 1,
  bins_max,
  bins_num,
  bins_sum,
  bins_sum_squares,
  bins_limit,
  bins_count
};

enum WireType : uint8_t { wire_varint = 0, wire_fixed64 = 1, wire_bytes = 2, wire_fixed32 = 5 };

template <class Number>
void put_raw(std::string& out, Number number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void put_varint(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

void put_key(std::string& out, unsigned field, WireType type) {
  put_varint(out, field << 3 | type);
}

void put_double(std::string& out, unsigned field, double number) {
  put_key(out, field, wire_fixed64);
  put_raw(out, number);
}

void put_bytes(std::string& out, unsigned field, std::string_view bytes) {
  put_key(out, field, wire_bytes);
  put_varint(out, bytes.size());
  out += bytes;
}

/// Appends the masked CRC-32C of everything from `start` on.
void put_checksum(std::string& out, size_t start) {
  auto* bytes = reinterpret_cast<unsigned char*>(out.data() + start);
  const uint32_t crc = ~crc32_iscsi(bytes, static_cast<int>(out.size() - start), ~0U);
  put_raw(out, std::rotr(crc, 15) + 0xA282EAD8U);
}

double seconds_since_epoch() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::filesystem::path new_event_path(const std::filesystem::path& folder) {
  std::error_code ignored;  // Opening the file then fails, and says why.
  std::filesystem::create_directories(folder, ignored);
  return folder / fmt::format("events.out.tfevents.{:.6f}.scalescope.{}", seconds_since_epoch(), getpid());
}

}  // namespace

EventFile::EventFile(const std::filesystem::path& folder, size_t reserved_bytes)
    : file_(new_event_path(folder)) {
  for (std::string* buffer : {&histogram_, &value_, &summary_, &event_, &record_})
    buffer->reserve(reserved_bytes);
  begin_event();
  put_bytes(event_, event_file_version, "brain.Event:2");
  write_record();
}

size_t EventFile::bytes_for(std::string_view name) {
  constexpr size_t per_bin = 2 * (1 + sizeof(double));
  return (moment_count + 1) * (name.size() + 100) + histogram_limits().size() * per_bin;
}

void EventFile::begin_value(std::string_view name, std::string_view role) {
  value_.clear();
  put_key(value_, value_tag, wire_bytes);
  put_varint(value_, name.size() + 1 + role.size());
  value_.append(name).append("/").append(role);
}

void EventFile::add_scalar(std::string_view name, std::string_view role, float value) {
  begin_value(name, role);
  put_key(value_, value_simple, wire_fixed32);
  put_raw(value_, value);
  put_bytes(summary_, summary_value, value_);
}

void EventFile::add_histogram(std::string_view name, const Moments& moments,
                              std::span<const int32_t> counts) {
  histogram_.clear();
  double total = 0;
  for (size_t bin = 0; bin < counts.size(); ++bin) {
    // A run of empty bins is written as its last one.
    if (counts[bin] == 0 && bin + 1 < counts.size() && counts[bin + 1] == 0) continue;
    put_double(histogram_, bins_limit, histogram_limits()[bin]);
    put_double(histogram_, bins_count, counts[bin]);
    total += counts[bin];
  }
  const double mean = moments.mean;
  const double deviation = moments.deviation;
  put_double(histogram_, bins_min, moments.min);
  put_double(histogram_, bins_max, moments.max);
  put_double(histogram_, bins_num, total);
  put_double(histogram_, bins_sum, total * mean);
  put_double(histogram_, bins_sum_squares, total * (deviation * deviation + mean * mean));

  begin_value(name, "histogram");
  put_bytes(value_, value_histogram, histogram_);
  put_bytes(summary_, summary_value, value_);
}

void EventFile::write_event(int64_t step) {
  begin_event();
  put_key(event_, event_step, wire_varint);
  put_varint(event_, static_cast<uint64_t>(step));
  put_bytes(event_, event_summary, summary_);
  summary_.clear();
  write_record();
}

void EventFile::begin_event() {
  event_.clear();
  put_double(event_, event_wall_time, seconds_since_epoch());
}

void EventFile::write_record() {
  record_.clear();
  put_raw<uint64_t>(record_, event_.size());
  put_checksum(record_, 0);
  const size_t start = record_.size();
  record_ += event_;
  put_checksum(record_, start);
  file_.write(record_);
}

}  // namespace scalescope::engine
