#pragma once

// What the parser of each format hands back. Its views point into the text.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probes/import/smi/smi.h"
#include "probes/import/smi/stamp.h"
#include "support/plain_text.h"
#include "trace/gauges.h"

namespace scalescope::smi {

/// One GPU at one moment.
struct Reading {
  int32_t gpu = -1;   // -1 where the text does not say.
  int32_t block = 0;  // Counts the headers before it.
  std::optional<Stamp> stamp;
  std::string_view name;
  std::optional<float> memory_total;  // Bytes.
  PerGauge<std::optional<float>> gauges;
};

struct Readings {
  std::vector<Reading> rows;
  std::vector<std::string> remarks;  // What was guessed, as sentences.
  size_t header_line = 0;            // Of the first header; 0 if there is none.
  int64_t damaged = 0;
  std::string first_damage;  // "line 7: expected ..."
  std::string refusal;       // Likewise, for what ends the reading.
  bool cut_off = false;

  /// Keeps a reading that has any gauge, and refuses one past a limit.
  void add(const Reading& reading, const plain::Lines& at);
  /// Counts a row that was dropped, or notes the cut if the text ends in it.
  void drop(const plain::Lines& at, std::string_view expected);
  void refuse(const plain::Lines& at, std::string_view why);
};

Readings parse_query(std::string_view text);
/// Query CSV written with `noheader`.
Readings parse_bare_query(std::string_view text);
Readings parse_dmon(std::string_view text);
Readings parse_table(std::string_view text);
Readings parse_gpustat(std::string_view text);

/// Gives every row a GPU where the text names none, from the rhythm of the rows.
void number_gpus(Readings& readings);

}  // namespace scalescope::smi
