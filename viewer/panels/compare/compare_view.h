#pragma once

#include <optional>

#include "viewer/panels/compare/panels.h"
#include "viewer/session/session.h"
#include "viewer/ui/ui.h"

namespace scalescope::viewer {

/// The session's run B against its run A, both of which must be there.
class CompareView {
 public:
  void draw(Ui& ui, Session& session);
  /// None until both traces are loaded.
  const std::optional<AlignedSteps>& steps() const { return steps_; }

 private:
  void draw_steps(Ui& ui, Session& session);

  std::optional<AlignedSteps> steps_;
};

}  // namespace scalescope::viewer
