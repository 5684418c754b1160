#pragma once

#include <vector>

#include "trace/model/columns.h"

namespace scalescope {

/// The slices of another builder, and what its ids have become.
struct AddedSlices {
  SliceColumns slices;
  std::vector<NameId> names;
  std::vector<TrackId> tracks;
  uint32_t first_detail = 0;
};

/// Neither side is sorted or linked yet.
void append_slices(SliceColumns& slices, std::vector<AddedSlices> parts);

}  // namespace scalescope
