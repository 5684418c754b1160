#pragma once

// Dense layers at a small batch, where the time goes into moving the weights. oneDNN first packs them,
// which takes longer than the product; these stream through them once, as they are stored.

#include "engine/plan/ops.h"

namespace scalescope::engine::few_rows {

bool suits(const DenseShape& shape);

void run(const DenseForward& op, const MemoryView& memory);
void run(const DenseBackwardData& op, const MemoryView& memory);
void run(const DenseBackwardWeights& op, const MemoryView& memory);

}  // namespace scalescope::engine::few_rows
