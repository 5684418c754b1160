#include "viewer/ui/fonts.h"

// Defines NAME, the bytes of a file that the build found, and NAME_size.
#define SCALESCOPE_EMBED(NAME, PATH)                                                                   \
  asm(".pushsection .rodata\n.balign 8\n" #NAME ":\n.incbin \"" PATH "\"\n1:\n.balign 4\n" #NAME       \
      "_size:\n.int 1b - " #NAME "\n.popsection");                                                     \
  extern "C" [[gnu::visibility("hidden")]] const char NAME[]; /* NOLINT(bugprone-macro-parentheses) */ \
  extern "C" [[gnu::visibility("hidden")]] const int NAME##_size

SCALESCOPE_EMBED(scalescope_regular_font, SCALESCOPE_REGULAR_FONT);
SCALESCOPE_EMBED(scalescope_bold_font, SCALESCOPE_BOLD_FONT);
SCALESCOPE_EMBED(scalescope_fallback_font, SCALESCOPE_FALLBACK_FONT);

namespace scalescope::viewer {

ImFont* add_font(ImFontAtlas& atlas, Weight weight) {
  ImFontConfig config;
  config.FontDataOwnedByAtlas = false;
  const auto add = [&](const char* bytes, int size) {
    return atlas.AddFontFromMemoryTTF(const_cast<char*>(bytes), size, 0, &config);  // It only reads them.
  };
  ImFont* font = weight == Weight::bold ? add(scalescope_bold_font, scalescope_bold_font_size)
                                        : add(scalescope_regular_font, scalescope_regular_font_size);
  config.MergeMode = true;
  add(scalescope_fallback_font, scalescope_fallback_font_size);
  return font;
}

}  // namespace scalescope::viewer
