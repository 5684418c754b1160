#pragma once

#include <imgui_impl_opengl3.h>

#include "support/error.h"

namespace scalescope::viewer {

/// Draws ImGui's frames with the current OpenGL context, which must outlive it, as must ImGui's.
class Renderer {
 public:
  Renderer() {
    if (!ImGui_ImplOpenGL3_Init("#version 130")) throw RunError("the viewer needs OpenGL 3.0 or newer");
    ImGui_ImplOpenGL3_NewFrame();
  }
  ~Renderer() { ImGui_ImplOpenGL3_Shutdown(); }
  Renderer(const Renderer&) = delete;
  Renderer& operator=(const Renderer&) = delete;

  /// A frame covers every pixel, so nothing is cleared first.
  void render() const { ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData()); }
};

}  // namespace scalescope::viewer
