#include <GLFW/glfw3.h>
#include <fmt/format.h>
#include <imgui_impl_glfw.h>
#include <imgui_internal.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "support/error.h"
#include "support/text/text.h"
#include "viewer/app.h"
#include "viewer/platform/platform.h"
#include "viewer/platform/renderer.h"

namespace scalescope::viewer {
namespace {

/// ImGui sizes things from the frame before, and fades dialogs in, so an event is followed by this many.
constexpr int frames_to_settle = 8;
constexpr double frame_s = 1.0 / 60;
constexpr double progress_frame_s = 1.0 / 10;

[[noreturn]] void fail_to_open() {
  const char* reason = nullptr;
  glfwGetError(&reason);
  throw RunError(fmt::format(
      "cannot open a window ({}); `scalescope export PATH --html FILE` writes a page for any browser",
      printable(reason ? reason : "no reason given")));
}

struct Glfw {
  Glfw() {
    // GLFW would try Wayland first, and its library complains aloud where there is none.
    if (!std::getenv("WAYLAND_DISPLAY")) glfwInitHint(GLFW_PLATFORM, GLFW_PLATFORM_X11);
    if (!glfwInit()) fail_to_open();
  }
  ~Glfw() { glfwTerminate(); }  // Destroys its windows too.
  Glfw(const Glfw&) = delete;
  Glfw& operator=(const Glfw&) = delete;
};

struct InputBackend {
  explicit InputBackend(GLFWwindow* window) { ImGui_ImplGlfw_InitForOpenGL(window, true); }
  ~InputBackend() { ImGui_ImplGlfw_Shutdown(); }
  InputBackend(const InputBackend&) = delete;
  InputBackend& operator=(const InputBackend&) = delete;
};

PixelSize default_window_size() {
  PixelSize size{1440, 900};
  GLFWmonitor* monitor = glfwGetPrimaryMonitor();
  if (!monitor) return size;
  const float scale = ImGui_ImplGlfw_GetContentScaleForMonitor(monitor);
  PixelSize screen;
  glfwGetMonitorWorkarea(monitor, nullptr, nullptr, &screen.width, &screen.height);
  const auto fitted = [&](int points, int room) {
    return std::min(static_cast<int>(static_cast<float>(points) * scale), room * 19 / 20);
  };
  return screen.width > 0 ? PixelSize{fitted(size.width, screen.width), fitted(size.height, screen.height)}
                          : size;
}

GLFWwindow* open_window(PixelSize size) {
  glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
  GLFWwindow* window = glfwCreateWindow(size.width, size.height, "scalescope", nullptr, nullptr);
  if (!window) fail_to_open();
  glfwSetWindowSizeLimits(window, min_size.width, min_size.height, GLFW_DONT_CARE, GLFW_DONT_CARE);
  glfwMakeContextCurrent(window);
  glfwSwapInterval(1);
  return window;
}

void open_dropped(GLFWwindow* window, int count, const char** paths) {
  static_cast<App*>(glfwGetWindowUserPointer(window))->session().open({paths, paths + count});
}

/// Wayland scales the framebuffer instead, and ImGui follows that by itself.
float scale_of(GLFWwindow* window) {
  return glfwGetPlatform() == GLFW_PLATFORM_WAYLAND
             ? 1
             : std::max(ImGui_ImplGlfw_GetContentScaleForWindow(window), 1.0f);
}

/// Sleeps until a frame is due. Returns how many more are owed after it.
int wait_for_frame(const Session& session, int owed) {
  if (owed == 0 && !session.loading()) {
    glfwWaitEvents();
    return frames_to_settle;
  }
  glfwWaitEventsTimeout(owed > 0 ? frame_s : progress_frame_s);
  const bool input = !ImGui::GetCurrentContext()->InputEventsQueue.empty();
  return input ? frames_to_settle : std::max(owed - 1, 0);
}

}  // namespace

void run_window(const ViewOptions& options) {
  const Glfw glfw;
  GLFWwindow* window = open_window(options.size.value_or(default_window_size()));
  App app(options);
  const InputBackend input(window);
  const Renderer renderer;
  glfwSetWindowUserPointer(window, &app);
  glfwSetDropCallback(window, open_dropped);
  for (int owed = frames_to_settle; !glfwWindowShouldClose(window);) {
    owed = wait_for_frame(app.session(), owed);
    const bool was_loading = app.session().loading().has_value();
    app.ui().set_scale(scale_of(window));
    ImGui_ImplGlfw_NewFrame();
    app.build_frame();
    if (ImGui::GetIO().KeyCtrl && ImGui::IsKeyDown(ImGuiKey_Q)) return;
    renderer.render();
    glfwSwapBuffers(window);
    if (was_loading && !app.session().loading()) owed = frames_to_settle;
  }
}

}  // namespace scalescope::viewer
