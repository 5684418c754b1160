#pragma once

#include "viewer/ui/ui.h"

namespace scalescope::viewer {

void draw_key_list(Ui& ui, bool& open);

}  // namespace scalescope::viewer
