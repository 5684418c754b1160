#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string>
#include <vector>

#include "cli/commands/commands.h"
#include "cli/terminal/output_file.h"
#include "support/error.h"
#include "support/modules.h"
#include "support/text/suggest.h"
#include "support/text/text.h"
#include "viewer/interface/options.h"

namespace scalescope::cli {
namespace {

constexpr std::string_view without_a_window =
    "--screenshot FILE.png draws a view without one, and `scalescope export PATH` writes a page (--html "
    "FILE) or a Perfetto trace (--chrome FILE) to open elsewhere";

/// `names` are in the order of the enumeration.
template <class Enum>
Enum parse_choice(std::string_view what, const std::string& word, const std::vector<std::string>& names) {
  const auto name = std::ranges::find(names, word);
  if (name == names.end()) throw InputError(unknown_choice(what, word, names));
  return static_cast<Enum>(name - names.begin());
}

viewer::PixelSize parse_size(const std::string& text) {
  const auto pixels = [](const std::string& digits) {
    int value = 0;
    const char* end = digits.data() + digits.size();
    return std::from_chars(digits.data(), end, value).ptr == end ? value : 0;
  };
  using viewer::max_size, viewer::min_size;
  const std::vector<std::string> parts = split(text, 'x');
  const viewer::PixelSize size =
      parts.size() == 2 ? viewer::PixelSize{pixels(parts[0]), pixels(parts[1])} : viewer::PixelSize{};
  if (size.width < min_size.width || size.height < min_size.height || size.width > max_size.width ||
      size.height > max_size.height) {
    throw InputError(fmt::format("--size takes WIDTHxHEIGHT, from {}x{} to {}x{}, not {}", min_size.width,
                                 min_size.height, max_size.width, max_size.height, quote(text)));
  }
  return size;
}

viewer::ViewOptions view_options(const ViewArguments& arguments) {
  viewer::ViewOptions options{
      .paths = arguments.paths,
      .screenshot = !arguments.screenshot.empty(),
      .view = parse_choice<viewer::ViewKind>("view", arguments.view,
                                             {"overview", "timeline", "compare", "ranks", "tables"}),
      .run = arguments.run,
      .theme = parse_choice<reports::Theme>("theme", arguments.theme, {"light", "dark"}),
      .replaying = {arguments.critical_path, arguments.predicted}};
  if (!arguments.size.empty()) options.size = parse_size(arguments.size);
  if (options.screenshot && options.paths.empty()) throw InputError("--screenshot needs a path to draw");
  return options;
}

bool has_display() {
  return std::ranges::any_of(std::initializer_list{"DISPLAY", "WAYLAND_DISPLAY"}, [](const char* name) {
    const char* value = std::getenv(name);
    return value && *value;
  });
}

/// It stays loaded: a trace that was still being read when the window closed runs its code until we exit.
viewer::EntryPoint* load_viewer() {
  const std::filesystem::path plugin = module_path("viewer.so");
  if (!std::filesystem::exists(plugin)) {
    throw RunError(fmt::format(
        "the viewer is not built: there is no {}. Run `./dev build`, which installs and builds it; "
        "`scalescope export PATH --html FILE` works without it",
        quote(plugin.native())));
  }
  void* library = dlopen(plugin.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry_point = library ? dlsym(library, viewer::entry_point_name) : nullptr;
  if (!entry_point) {
    throw RunError(
        fmt::format("cannot load the viewer, which needs this machine's OpenGL ({}); `scalescope export PATH "
                    "--html FILE` writes a page for any browser",
                    printable(dlerror())));
  }
  return reinterpret_cast<viewer::EntryPoint*>(entry_point);
}

}  // namespace

int view_command(const ViewArguments& arguments) {
  const viewer::ViewOptions options = view_options(arguments);
  if (!options.screenshot && !has_display()) {
    throw InputError(fmt::format("there is no display for a window; {}", without_a_window));
  }
  const OutputFile picture("--screenshot", arguments.screenshot, OutputKind::screenshot, arguments.paths);
  std::string png;
  load_viewer()(options, png);
  picture.write(png);
  return exit_done;
}

}  // namespace scalescope::cli
