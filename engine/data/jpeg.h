#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/model/model.h"

namespace scalescope::engine {

/// libjpeg-turbo, for one thread. Pixels are [height, width, 1 or 3]. Both calls throw RunError.
class JpegCodec {
 public:
  JpegCodec();

  std::vector<uint8_t> encode(const uint8_t* pixels, const Shape& shape);
  void decode(std::span<const uint8_t> jpeg, const Shape& shape, uint8_t* pixels);

 private:
  std::unique_ptr<void, int (*)(void*)> encoder_, decoder_;
};

}  // namespace scalescope::engine
