#pragma once

// A chunk's payload is one or more tables. A table is its row count, its column count, and each column
// with its length in bytes, all as varints. A reader passes over columns and tables that it does not know.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace scalescope::scope {

inline constexpr size_t max_rows = 1 << 16;

/// Says what was expected. The reader adds the file and the position.
class Corrupt : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, const char* expected) {
  if (!holds) throw Corrupt(expected);
}

inline void put_varint(std::string& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

inline uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= static_cast<uint64_t>(byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
  throw Corrupt("a whole number");
}

inline void put_text(std::string& bytes, std::string_view text) {
  put_varint(bytes, text.size());
  bytes += text;
}

inline std::string_view take_text(std::string_view& bytes) {
  const uint64_t length = take_varint(bytes);
  require(length <= bytes.size(), "a length within its chunk");
  return std::exchange(bytes, bytes.substr(length)).substr(0, length);
}

/// Numbers are stored as the difference from the row before, modulo 2^64, with the sign in the lowest bit.
class DeltaCoder {
 public:
  template <class Value>
  void put(std::string& bytes, Value value) {
    const uint64_t bits = to_bits(value);
    const uint64_t delta = bits - std::exchange(previous_, bits);
    put_varint(bytes, delta << 1 ^ -(delta >> 63));
  }
  static void put(std::string& bytes, const std::string& text) { put_text(bytes, text); }

  template <class Value>
  void take(std::string_view& bytes, Value& value) {
    const uint64_t folded = take_varint(bytes);
    previous_ += folded >> 1 ^ -(folded & 1);
    if constexpr (std::is_floating_point_v<Value>) {
      value = std::bit_cast<Value>(previous_);
    } else {
      value = static_cast<Value>(previous_);
    }
    require(to_bits(value) == previous_, "a number that fits its column");
  }
  static void take(std::string_view& bytes, std::string& text) { text = take_text(bytes); }

 private:
  static uint64_t to_bits(double value) { return std::bit_cast<uint64_t>(value); }
  static uint64_t to_bits(auto value) { return static_cast<uint64_t>(value); }

  uint64_t previous_ = 0;
};

/// A tuple of pointers to the members of Row, in the order of its columns. See schema.h.
template <class Row>
inline constexpr std::tuple<> columns_of;
/// How many of the last columns older files lack. They keep their defaults.
template <class Row>
inline constexpr size_t added_columns_of = 0;

template <class Row>
void put_table(std::string& bytes, const std::vector<Row>& rows) {
  put_varint(bytes, rows.size());
  put_varint(bytes, std::tuple_size_v<decltype(columns_of<Row>)>);
  std::string column;
  const auto put_column = [&](auto member) {
    column.clear();
    DeltaCoder coder;
    for (const Row& row : rows) coder.put(column, row.*member);
    put_text(bytes, column);
  };
  std::apply([&](auto... members) { (put_column(members), ...); }, columns_of<Row>);
}

template <class Row>
std::vector<Row> take_table(std::string_view& bytes) {
  constexpr size_t known_columns = std::tuple_size_v<decltype(columns_of<Row>)>;
  const uint64_t row_count = take_varint(bytes);
  const uint64_t column_count = take_varint(bytes);
  require(row_count <= max_rows, "a table of at most 65,536 rows");
  require(column_count >= known_columns - added_columns_of<Row>, "all columns of a table");
  std::vector<Row> rows(row_count);
  uint64_t taken = 0;
  const auto take_column = [&](auto member) {
    if (taken++ >= column_count) return;
    std::string_view column = take_text(bytes);
    DeltaCoder coder;
    for (Row& row : rows) coder.take(column, row.*member);
  };
  std::apply([&](auto... members) { (take_column(members), ...); }, columns_of<Row>);
  for (uint64_t column = known_columns; column < column_count; ++column) take_text(bytes);
  return rows;
}

}  // namespace scalescope::scope
