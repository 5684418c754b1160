#pragma once

#include <imgui.h>

#include <cstdint>
#include <optional>

#include "viewer/layout/explorer.h"
#include "viewer/panels/timeline/canvas.h"
#include "viewer/ui/ui.h"

namespace scalescope::viewer {

/// Whether a key went down or repeats, and is meant for the view: not for a text box, a dialog or a shortcut.
bool key_pressed(ImGuiKey key);

/// Makes `area` an item, and lets the pointer and the keys zoom and pan the view.
void navigate(const Ui& ui, Viewport& view, const Rect& area);

/// Turns the pointer and the keys into changes of an explorer.
class Gestures {
 public:
  /// Returns the slice under the pointer, or no_id. It may change the rows, after which the canvas is stale.
  SliceId handle(Ui& ui, Explorer& explorer, const Canvas& canvas, Scroll& scroll);
  /// The range that is being dragged out.
  std::optional<TimeRange> dragged() const { return dragged_; }

 private:
  void press(const Ui& ui, const Explorer& explorer);
  void release(const Ui& ui, Explorer& explorer, const Canvas& canvas);

  std::optional<int64_t> anchor_ns_;  // The end of the range that stays, while the button is down.
  bool resizing_ = false;
  ImVec2 pressed_at_;
  std::optional<TimeRange> dragged_;
};

}  // namespace scalescope::viewer
