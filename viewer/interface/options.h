#pragma once

// What the program hands to the viewer plugin. Both are built from the same source.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/present/charts/palette.h"

namespace scalescope::viewer {

enum class ViewKind : uint8_t { overview, timeline, compare, ranks, tables };

struct PixelSize {
  int width = 0;
  int height = 0;
};

inline constexpr PixelSize min_size{900, 560};
inline constexpr PixelSize max_size{8192, 8192};

/// What the timeline shows of a replay.
struct ReplayDisplay {
  bool critical_path = false;
  bool predicted = false;  // The run without the finding in the caption, in place of the recording.
};

struct ViewOptions {
  std::vector<std::filesystem::path> paths;
  bool screenshot = false;  // In place of a window.
  ViewKind view = ViewKind::overview;
  std::string run;  // A name, or a number from 1; empty for the run that the report leads with.
  std::optional<PixelSize> size;
  reports::Theme theme = reports::Theme::light;
  ReplayDisplay replaying;
};

/// A screenshot has this PNG chunk, with its length and checksum, right after its header.
inline constexpr std::string_view png_signature{"\0\0\0\x13tEXtSoftware\0scalescope\x8D\x35\x56\x42", 31};
inline constexpr size_t png_header_bytes = 33;

constexpr bool is_signed(std::string_view png) {
  return png.size() > png_header_bytes && png.substr(png_header_bytes).starts_with(png_signature);
}

/// The plugin's one entry point. It gives `png` the screenshot, if that is asked for, and throws InputError
/// and RunError.
using EntryPoint = void(const ViewOptions& options, std::string& png);
inline constexpr const char* entry_point_name = "scalescope_view";

}  // namespace scalescope::viewer
