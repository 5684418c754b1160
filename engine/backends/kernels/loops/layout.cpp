#include <algorithm>

#include "engine/backends/kernels/loops/loops.h"

namespace scalescope::engine::loops {
namespace {

/// Calls visit(small, large) with the first index of each pixel of the larger image, and of its source.
template <class Visit>
void for_each_upsampled(const UpsampleShape& shape, Visit visit) {
  int64_t large = 0;
  for (int64_t row = 0; row < shape.batch * shape.height * shape.factor; ++row) {
    const int64_t first_pixel = row / shape.factor * shape.width;
    for (int64_t pixel = first_pixel; pixel < first_pixel + shape.width; ++pixel) {
      for (int64_t copy = 0; copy < shape.factor; ++copy, large += shape.channels)
        visit(pixel * shape.channels, large);
    }
  }
}

}  // namespace

void run(const UpsampleForward& op, const MemoryView& memory) {
  const float* x = memory.floats(op.x);
  float* y = memory.floats(op.y);
  for_each_upsampled(
      op.shape, [&](int64_t small, int64_t large) { std::copy_n(x + small, op.shape.channels, y + large); });
}

void run(const UpsampleBackward& op, const MemoryView& memory) {
  const float* dy = memory.floats(op.dy);
  float* dx = memory.floats(op.dx);
  std::fill_n(dx, op.dx.count, 0.0F);
  for_each_upsampled(op.shape, [&](int64_t small, int64_t large) {
    add_scaled(1, dy + large, dx + small, op.shape.channels);
  });
}

void run(const CopyColumns& op, const MemoryView& memory) {
  const float* from = memory.floats(op.from) + op.from_column;
  float* to = memory.floats(op.to) + op.to_column;
  const int64_t from_width = op.from.count / op.rows;
  const int64_t to_width = op.to.count / op.rows;
  for (int64_t row = 0; row < op.rows; ++row)
    std::copy_n(from + row * from_width, op.columns, to + row * to_width);
}

void run(const LookupRows& op, const MemoryView& memory) {
  const float* table = memory.floats(op.table);
  const int32_t* ids = memory.ints(op.ids);
  const int64_t rows = op.table.count / op.width;
  float* y = memory.floats(op.y);
  for (int64_t i = 0; i < op.ids.count; ++i, y += op.width) {
    const int64_t row = ids[i] - op.first_row;
    if (row >= 0 && row < rows) {
      std::copy_n(table + row * op.width, op.width, y);
    } else {
      std::fill_n(y, op.width, 0.0F);
    }
  }
}

}  // namespace scalescope::engine::loops
