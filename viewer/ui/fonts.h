#pragma once

#include <imgui.h>

#include <cstdint>

namespace scalescope::viewer {

enum class Weight : uint8_t { regular, bold };

/// Ubuntu, with DejaVu Sans for the arrows and scripts that it lacks. Both are part of the binary.
ImFont* add_font(ImFontAtlas& atlas, Weight weight);

}  // namespace scalescope::viewer
