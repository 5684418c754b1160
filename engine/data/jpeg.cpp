#include "engine/data/jpeg.h"

#include <turbojpeg.h>

#include <string>

#include "support/error.h"

namespace scalescope::engine {
namespace {

constexpr int jpeg_quality = 90;

int pixel_format_of(const Shape& shape) {
  return shape.channels == 1 ? TJPF_GRAY : TJPF_RGB;
}

[[noreturn]] void fail_jpeg(tjhandle handle) {
  throw RunError(std::string("libjpeg-turbo: ") + tjGetErrorStr2(handle));
}

}  // namespace

// These are the calls that versions 2 and 3 of the library share.
JpegCodec::JpegCodec() : encoder_(tjInitCompress(), tjDestroy), decoder_(tjInitDecompress(), tjDestroy) {
  if (!encoder_ || !decoder_) fail_jpeg(nullptr);
}

std::vector<uint8_t> JpegCodec::encode(const uint8_t* pixels, const Shape& shape) {
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  const int status = tjCompress2(encoder_.get(), pixels, static_cast<int>(shape.width), 0,
                                 static_cast<int>(shape.height), pixel_format_of(shape), &bytes, &size,
                                 shape.channels == 1 ? TJSAMP_GRAY : TJSAMP_420, jpeg_quality, 0);
  const std::unique_ptr<unsigned char, void (*)(unsigned char*)> owned(bytes, tjFree);
  if (status != 0) fail_jpeg(encoder_.get());
  return {bytes, bytes + size};
}

void JpegCodec::decode(std::span<const uint8_t> jpeg, const Shape& shape, uint8_t* pixels) {
  if (tjDecompress2(decoder_.get(), jpeg.data(), jpeg.size(), pixels, static_cast<int>(shape.width), 0,
                    static_cast<int>(shape.height), pixel_format_of(shape), 0) != 0) {
    fail_jpeg(decoder_.get());
  }
}

}  // namespace scalescope::engine
