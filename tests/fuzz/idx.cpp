// IDX data sets. An input is the file of images, a slash, and the file of labels.

#include <array>
#include <nlohmann/json.hpp>

#include "engine/data/dataset.h"
#include "engine/model/read_model.h"
#include "tests/fuzz/support/harness.h"

namespace scalescope::fuzz {

std::vector<std::string> seeds() {
  using namespace std::string_literals;
  return {"\0\0\x08\x03\0\0\0\2\0\0\0\2\0\0\0\2"s + "abcdefgh/" + "\0\0\x08\x01\0\0\0\2\1\2"s};
}

void feed(std::string_view bytes) {
  static const engine::Model model = engine::read_model(Json::parse(R"({
    "name": "tiny", "inputs": [{"name": "image", "shape": [2, 2, 1]}],
    "layers": [{"type": "dense", "units": 3}], "loss": "softmax"})"),
                                                        "tiny");
  const size_t slash = std::min(bytes.find('/'), bytes.size());
  scratch_file(bytes.substr(0, slash), "train-images-idx");
  const std::filesystem::path labels =
      scratch_file(bytes.substr(std::min(slash + 1, bytes.size())), "train-labels-idx");
  const std::unique_ptr<engine::Dataset> data =
      engine::read_idx_data(model, labels.parent_path(), engine::Split::train);
  std::array<float, 4> image{};
  int32_t label = 0;
  data->read_input(data->size() - 1, 0, image.data());
  data->read_labels(data->size() - 1, &label);
}

}  // namespace scalescope::fuzz
