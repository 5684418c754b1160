#pragma once

// A fuzz target is one file in tests/fuzz that defines seeds() and feed(), and a line in its CMakeLists.txt.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace scalescope::fuzz {

/// Good inputs to start from.
std::vector<std::string> seeds();
/// May throw InputError. Any other exception is a fault, like a crash, a hang or a sanitizer's report.
void feed(std::string_view bytes);

/// Writes a file into this process's scratch folder, and returns its path.
std::filesystem::path scratch_file(std::string_view bytes, std::string_view name = "input");
/// The contents of the files in a folder of the checkout.
std::vector<std::string> files_in_checkout(std::string_view folder);

}  // namespace scalescope::fuzz
