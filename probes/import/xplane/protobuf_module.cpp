#include "probes/import/xplane/protobuf_module.h"

#include <google/protobuf/io/coded_stream.h>

#include <type_traits>

namespace scalescope::xplane {
namespace {

bool read_value(google::protobuf::io::CodedInputStream& stream, Field& field) {
  switch (field.type) {
    case WireType::varint:
    case WireType::bytes: return stream.ReadVarint64(&field.value);
    case WireType::fixed64: return stream.ReadLittleEndian64(&field.value);
    case WireType::fixed32: {
      uint32_t word = 0;
      const bool whole = stream.ReadLittleEndian32(&word);
      field.value = word;
      return whole;
    }
  }
  return false;
}

}  // namespace

extern "C" __attribute__((visibility("default"))) size_t scalescope_split_fields_1(const char* data, int size,
                                                                                   Field* fields,
                                                                                   size_t room) {
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(data), size);
  size_t count = 0;
  while (count < room && stream.CurrentPosition() < size) {
    const uint32_t tag = stream.ReadTag();
    Field field{.number = tag >> 3, .type = static_cast<WireType>(tag & 7)};
    if (field.number == 0 || !read_value(stream, field)) break;
    field.begin = stream.CurrentPosition();
    fields[count++] = field;
    if (field.type != WireType::bytes) continue;
    if (field.value > static_cast<uint64_t>(size) || !stream.Skip(static_cast<int>(field.value))) break;
  }
  return count;
}

static_assert(std::is_same_v<decltype(scalescope_split_fields_1), SplitFunction>);

}  // namespace scalescope::xplane
