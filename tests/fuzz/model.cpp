// Model files.

#include <nlohmann/json.hpp>

#include "engine/model/read_model.h"
#include "tests/fuzz/support/harness.h"

namespace scalescope::fuzz {

std::vector<std::string> seeds() {
  std::vector<std::string> files = files_in_checkout("scenarios/models");
  // The catalog resolves these, and not the reader.
  std::erase_if(files,
                [](const std::string& file) { return file.find("\"based_on\"") != std::string::npos; });
  return files;
}

void feed(std::string_view bytes) {
  engine::read_model(parse_json(bytes, "input"), "input");
}

}  // namespace scalescope::fuzz
