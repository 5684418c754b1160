#pragma once

// What the program hands to the viewer plugin. Both are built from the same source.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "reports/palette.h"

namespace scalescope::viewer {

enum class View : uint8_t { overview, timeline, compare };

struct Size {
  int width = 0;
  int height = 0;
};

inline constexpr Size min_size{900, 560};
inline constexpr Size max_size{8192, 8192};

/// What the timeline shows of a replay.
struct Replaying {
  bool critical_path = false;
  bool predicted = false;  // The run without the finding in the caption, in place of the recording.
};

struct Options {
  std::vector<std::filesystem::path> paths;
  std::filesystem::path screenshot;  // Empty for a window.
  View view = View::overview;
  std::string run;  // A name, or a number from 1; empty for the run that the report leads with.
  std::optional<Size> size;
  reports::Theme theme = reports::Theme::light;
  Replaying replaying;
};

/// The plugin's one entry point. It throws InputError and RunError.
using EntryPoint = void(const Options& options);
inline constexpr const char* entry_point_name = "scalescope_view";

}  // namespace scalescope::viewer
