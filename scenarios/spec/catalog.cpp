#include "scenarios/spec/catalog.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/text/suggest.h"

namespace scalescope::scenarios {
namespace {

const ShippedFile* find_shipped(std::string_view kind, std::string_view name) {
  const auto found = std::ranges::find_if(
      shipped_files(), [&](const ShippedFile& file) { return file.kind == kind && file.name == name; });
  return found == shipped_files().end() ? nullptr : &*found;
}

}  // namespace

std::vector<std::string> shipped_names(std::string_view kind) {
  std::vector<std::string> names;
  for (const ShippedFile& file : shipped_files()) {
    if (file.kind == kind) names.emplace_back(file.name);
  }
  return names;
}

bool is_shipped(std::string_view kind, std::string_view name) {
  return find_shipped(kind, name) != nullptr;
}

Json load_document(std::string_view kind, const std::string& name_or_path) {
  if (const ShippedFile* file = find_shipped(kind, name_or_path)) return parse_json(file->text, name_or_path);
  std::error_code ignored;
  // A dot alone makes no path: llama3.1-8b is a name.
  const bool looks_like_a_path =
      name_or_path.find('/') != std::string::npos || name_or_path.ends_with(".json");
  if (looks_like_a_path || std::filesystem::exists(name_or_path, ignored))
    return read_json_file(name_or_path);
  throw InputError(unknown_choice(kind, name_or_path, shipped_names(kind)) +
                   ". No file has that name either" +
                   (kind == "model" ? "; any Hugging Face config.json will do" : ""));
}

}  // namespace scalescope::scenarios
