#include "engine/data/stored_images.h"

#include <algorithm>

#include "engine/plan/random.h"
#include "support/error.h"

namespace scalescope::engine {
namespace {

constexpr float middle_byte = 127.5F;

/// An enlarged image has no fine detail, and would decode far faster than a photograph. So it gets a grain
/// of up to this many levels, which shrinking averages out again.
constexpr float grain_levels = 12;

}  // namespace

StoredImages::StoredImages(const Dataset& data, const Shape& input, const Shape& stored, bool jpeg,
                           const std::atomic<bool>* stop)
    : input_(input), stored_(stored), jpeg_(jpeg), bound_(data.pixel_bound()) {
  const float grain = stored.pixels() > input.pixels() ? grain_levels : 0;
  std::vector<float> original(static_cast<size_t>(input.elements()));
  std::vector<float> levels(static_cast<size_t>(stored.elements()));
  std::vector<uint8_t> bytes(levels.size());
  Resizer resizer(input, stored);
  JpegCodec codec;
  samples_.reserve(static_cast<size_t>(data.size()));
  for (int64_t sample = 0; sample < data.size(); ++sample) {
    if (stop != nullptr && *stop) throw Interrupted();
    data.read_input(sample, 0, original.data());
    resizer.resize(original.data(), {}, middle_byte / bound_, middle_byte, levels.data());
    for (size_t pixel = 0, index = 0; index < levels.size(); ++pixel) {
      const float lift = 0.5F + grain * uniform(static_cast<uint64_t>(sample), pixel);  // 0.5 rounds.
      for (int64_t channel = 0; channel < stored.channels; ++channel, ++index)
        bytes[index] = static_cast<uint8_t>(std::clamp(levels[index] + lift, 0.0F, 255.0F));
    }
    samples_.push_back(jpeg ? codec.encode(bytes.data(), stored) : bytes);
  }
}

StoredImages::Reader::Reader(const StoredImages& images)
    : images_(images),
      resizer_(images.stored_, images.input_),
      decoded_(images.jpeg_ ? static_cast<size_t>(images.stored_.elements()) : 0) {}

void StoredImages::Reader::read(int64_t sample, const View& view, float* values) {
  const std::vector<uint8_t>& bytes = images_.samples_[static_cast<size_t>(sample)];
  if (images_.jpeg_) codec_.decode(bytes, images_.stored_, decoded_.data());
  resizer_.resize(images_.jpeg_ ? decoded_.data() : bytes.data(), view, images_.bound_ / middle_byte,
                  -images_.bound_, values);
}

}  // namespace scalescope::engine
