#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "engine/data/dataset.h"
#include "engine/model/layer_types.h"
#include "probes/import/stream/input_stream.h"
#include "support/error.h"
#include "support/text.h"

namespace scalescope::engine {
namespace {

namespace fs = std::filesystem;

constexpr int64_t max_idx_bytes = 4'000'000'000;

struct IdxArray {
  fs::path path;
  std::vector<int64_t> sizes;
  std::vector<char> bytes;

  [[noreturn]] void fail(std::string_view problem) const {
    throw InputError(fmt::format("{}: {}", quote(path.native()), problem));
  }
};

/// The header is two zero bytes, the type, the number of axes, and each size as a big-endian uint32.
IdxArray read_idx_array(const fs::path& path) {
  IdxArray array{path};
  InputStream stream(path);
  std::array<char, 4> word{};
  if (stream.read(word) != 4 || word[0] != 0 || word[1] != 0 || word[3] < 1 || word[3] > 4) {
    array.fail("not an IDX file: expected 00 00, a type, and 1 to 4 axes in its first four bytes");
  }
  if (word[2] != 0x08)
    array.fail(fmt::format("holds type {:#04x}; only unsigned bytes (0x08) are read", word[2] & 0xFF));
  int64_t total = 1;
  for (int axes = word[3] & 0xFF; axes > 0; --axes) {
    if (stream.read(word) != 4) array.fail("is cut off in its header");
    int64_t size = 0;
    for (const char byte : word) size = size << 8 | (byte & 0xFF);
    if (size == 0) array.fail("is empty");
    if (size > max_idx_bytes / total)
      array.fail("is larger than the limit of " + format_bytes(max_idx_bytes));
    total *= size;
    array.sizes.push_back(size);
  }
  // In steps, so that a header that lies costs no more memory than the file has bytes.
  while (std::ssize(array.bytes) < total) {
    const size_t before = array.bytes.size();
    array.bytes.resize(std::min<size_t>(static_cast<size_t>(total), before + (16U << 20)));
    const size_t have = before + stream.read(std::span(array.bytes).subspan(before));
    if (have < array.bytes.size()) array.fail(fmt::format("is cut off after {} of {} values", have, total));
  }
  return array;
}

/// The file whose name has the split's and the role's words, in any case and with any ending.
fs::path find_idx_file(const fs::path& folder, Split split, std::string_view role) {
  std::vector<fs::path> found;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = to_lower(entry.path().filename().native());
    const auto has = [&](std::string_view word) { return name.find(word) != std::string::npos; };
    const bool in_split = split == Split::train ? has("train") : has("t10k") || has("test");
    if (in_split && has(role) && has("idx") && !name.starts_with('.') && entry.is_regular_file(error)) {
      found.push_back(entry.path());
    }
  }
  if (found.empty()) {
    throw InputError(
        fmt::format("data: {} has no file like {}-{}-idx{}-ubyte[.gz]{}; give a folder of IDX files, or "
                    "'synthetic'",
                    quote(folder.native()), split == Split::train ? "train" : "t10k", role,
                    role == "images" ? 3 : 1, error ? " (" + error.message() + ")" : ""));
  }
  // A packed file beside its unpacked twin is common. Anything else would be a guess.
  std::ranges::sort(found);
  if (found.size() > 1 && (found.size() > 2 || found[1].stem() != found[0].filename())) {
    throw InputError(fmt::format("data: {} and {} could both be the {}; keep one data set in a folder",
                                 quote(found.front().native()), quote(found.back().native()), role));
  }
  return found.front();
}

class IdxData final : public Dataset {
 public:
  IdxData(IdxArray images, IdxArray labels) : images_(std::move(images)), labels_(std::move(labels)) {}

  int64_t size() const override { return images_.sizes[0]; }
  void read_input(int64_t sample, size_t /*input*/, void* values) const override {
    std::ranges::transform(row(images_, sample), static_cast<float*>(values),
                           [](char byte) { return static_cast<float>(byte & 0xFF) * (2.0F / 255) - 1; });
  }
  void read_labels(int64_t sample, int32_t* labels) const override {
    std::ranges::transform(row(labels_, sample), labels, [](char byte) { return byte & 0xFF; });
  }

 private:
  std::span<const char> row(const IdxArray& array, int64_t sample) const {
    const size_t length = array.bytes.size() / static_cast<size_t>(size());
    return std::span(array.bytes).subspan(static_cast<size_t>(sample) * length, length);
  }

  IdxArray images_, labels_;
};

void check_images(const Model& model, const IdxArray& images) {
  if (model.input_count != 1 || model.layers[0].holds_ids()) {
    images.fail(
        fmt::format("IDX files feed one input of images, which is not what {} takes", quote(model.name)));
  }
  std::vector<int64_t> sizes = images.sizes;
  sizes.resize(4, 1);
  const Shape have{sizes[1], sizes[2], sizes[3]};
  const Shape& want = model.layers[0].shape;
  if (have == want || (want.pixels() == 1 && have.elements() == want.channels)) return;
  images.fail(fmt::format("shape mismatch: its images are {} but {} takes {}", to_string(have),
                          quote(model.name), to_string(want)));
}

void check_labels(const Model& model, const IdxArray& labels, int64_t samples) {
  if (labels.sizes[0] != samples)
    labels.fail(fmt::format("has {} labels for {} images", labels.sizes[0], samples));
  if (std::ssize(labels.bytes) / samples != model.labels_per_sample()) {
    labels.fail(fmt::format("shape mismatch: it has {} labels a sample but {} predicts {}",
                            std::ssize(labels.bytes) / samples, quote(model.name),
                            model.labels_per_sample()));
  }
  const int largest = std::ranges::max(labels.bytes, {}, [](char byte) { return byte & 0xFF; }) & 0xFF;
  if (largest >= model.classes()) {
    labels.fail(fmt::format("has labels up to {} but {} has only {} classes", largest, quote(model.name),
                            model.classes()));
  }
}

}  // namespace

std::unique_ptr<Dataset> read_idx_data(const Model& model, const fs::path& folder, Split split) {
  IdxArray images = read_idx_array(find_idx_file(folder, split, "images"));
  check_images(model, images);
  IdxArray labels = read_idx_array(find_idx_file(folder, split, "labels"));
  check_labels(model, labels, images.sizes[0]);
  return std::make_unique<IdxData>(std::move(images), std::move(labels));
}

}  // namespace scalescope::engine
