#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "engine/data/dataset.h"
#include "engine/data/jpeg.h"
#include "engine/data/view.h"

namespace scalescope::engine {

/// A data set's images as a loader would find them on disk: bytes at a size of their own, perhaps as JPEG.
class StoredImages {
 public:
  /// Makes them all. `input` is the shape of the data's first input. Throws Interrupted once `stop` is true.
  StoredImages(const Dataset& data, const Shape& input, const Shape& stored, bool jpeg,
               const std::atomic<bool>* stop = nullptr);

  /// One thread's way to the images, which must outlive it.
  class Reader {
   public:
    explicit Reader(const StoredImages& images);
    /// Writes the view in the input's shape and range.
    void read(int64_t sample, const View& view, float* values);

   private:
    const StoredImages& images_;
    JpegCodec codec_;
    Resizer resizer_;
    std::vector<uint8_t> decoded_;
  };

 private:
  Shape input_, stored_;
  bool jpeg_;
  float bound_;
  std::vector<std::vector<uint8_t>> samples_;
};

}  // namespace scalescope::engine
