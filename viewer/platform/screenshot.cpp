#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <string>
#include <system_error>
#include <vector>

#include "support/error.h"
#include "viewer/app.h"
#include "viewer/platform/platform.h"
#include "viewer/platform/renderer.h"

namespace scalescope::viewer {
namespace {

constexpr PixelSize default_screenshot_size{1600, 1000};
/// Cards size themselves from the frame before, and they nest.
constexpr int screenshot_frames = 6;

/// conda-forge's libEGL does not look where its own Mesa is registered.
void prefer_packaged_driver() {
  Dl_info library{};
  if (!dladdr(dlsym(RTLD_DEFAULT, "eglInitialize"), &library)) return;
  const auto drivers = std::filesystem::path(library.dli_fname).parent_path() / "../share/glvnd/egl_vendor.d";
  std::error_code ignored;
  if (std::filesystem::is_directory(drivers, ignored))
    setenv("__EGL_VENDOR_LIBRARY_DIRS", drivers.c_str(), 0);
}

/// An OpenGL context that draws into memory.
class Offscreen {
 public:
  explicit Offscreen(PixelSize size) : size_(size) {
    prefer_packaged_driver();
    display_ = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, nullptr);
    check(eglInitialize(display_, nullptr, nullptr) && eglBindAPI(EGL_OPENGL_API), "start EGL");
    const std::array wanted{EGL_SURFACE_TYPE,
                            EGL_PBUFFER_BIT,
                            EGL_RENDERABLE_TYPE,
                            EGL_OPENGL_BIT,
                            EGL_RED_SIZE,
                            8,
                            EGL_GREEN_SIZE,
                            8,
                            EGL_BLUE_SIZE,
                            8,
                            EGL_ALPHA_SIZE,
                            8,
                            EGL_NONE};
    EGLConfig config = nullptr;
    EGLint count = 0;
    check(eglChooseConfig(display_, wanted.data(), &config, 1, &count) && count > 0, "find a pixel format");
    const std::array extent{EGL_WIDTH, size.width, EGL_HEIGHT, size.height, EGL_NONE};
    EGLSurface surface = eglCreatePbufferSurface(display_, config, extent.data());
    EGLContext context = eglCreateContext(display_, config, EGL_NO_CONTEXT, nullptr);
    check(surface && context && eglMakeCurrent(display_, surface, surface, context),
          "make an OpenGL context");
  }
  ~Offscreen() {
    eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglTerminate(display_);
  }
  Offscreen(const Offscreen&) = delete;
  Offscreen& operator=(const Offscreen&) = delete;

  std::string to_png() const {
    png_image image{.version = PNG_IMAGE_VERSION,
                    .width = static_cast<png_uint_32>(size_.width),
                    .height = static_cast<png_uint_32>(size_.height),
                    .format = PNG_FORMAT_RGB};
    std::vector<unsigned char> pixels(size_t{3} * image.width * image.height);
    glPixelStorei(GL_PACK_ALIGNMENT, 1);
    glReadPixels(0, 0, size_.width, size_.height, GL_RGB, GL_UNSIGNED_BYTE, pixels.data());
    std::string bytes(PNG_IMAGE_PNG_SIZE_MAX(image), '\0');
    png_alloc_size_t length = bytes.size();
    // OpenGL's rows run from the bottom up, which a negative stride undoes.
    if (!png_image_write_to_memory(&image, bytes.data(), &length, 0, pixels.data(), -3 * size_.width,
                                   nullptr)) {
      throw RunError(fmt::format("cannot encode the screenshot: {}", image.message));
    }
    bytes.resize(length);
    bytes.insert(png_header_bytes, png_signature);
    return bytes;
  }

 private:
  static void check(bool done, std::string_view what) {
    if (done) return;
    throw RunError(fmt::format(
        "cannot {} for the screenshot (EGL error {:#x}); `scalescope export --html` needs no OpenGL", what,
        eglGetError()));
  }

  PixelSize size_;
  EGLDisplay display_ = EGL_NO_DISPLAY;
};

/// Up to 1600 by 1000 points are shown pixel for pixel; a larger picture is drawn finer, in quarter steps.
float scale_for(PixelSize size) {
  const float fit = std::min(static_cast<float>(size.width) / 1600, static_cast<float>(size.height) / 900);
  return std::max(std::floor(4 * fit) / 4, 1.0f);
}

/// A picture of an error message would pass for success in a script.
void load_or_throw(Session& session) {
  session.finish_loading();
  if (!session.message().empty()) throw InputError(session.message());
  if (session.needs_timeline() && !session.timeline()) throw InputError(session.trace_error());
  if (session.view() == ViewKind::tables && !session.tables()) throw InputError(session.trace_error());
  if (session.view() == ViewKind::compare && !session.b().document)
    throw InputError("a comparison takes two runs; name a second path");
}

}  // namespace

std::string take_screenshot(const ViewOptions& options) {
  const PixelSize size = options.size.value_or(default_screenshot_size);
  App app(options);
  load_or_throw(app.session());
  const Offscreen offscreen(size);
  const Renderer renderer;
  app.ui().set_scale(scale_for(size));
  ImGui::GetIO().DisplaySize = {static_cast<float>(size.width), static_cast<float>(size.height)};
  for (int frame = 0; frame < screenshot_frames; ++frame) app.build_frame();
  renderer.render();
  return offscreen.to_png();
}

}  // namespace scalescope::viewer
