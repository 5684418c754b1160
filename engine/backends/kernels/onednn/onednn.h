#pragma once

// The operations that oneDNN runs faster than a plain loop.

#include "engine/backends/kernels/kernel.h"

namespace scalescope::engine::onednn {

Kernel prepare(const ConvForward& op);
Kernel prepare(const ConvBackwardData& op);
Kernel prepare(const ConvBackwardWeights& op);
Kernel prepare(const DenseForward& op);
Kernel prepare(const DenseBackwardData& op);
Kernel prepare(const DenseBackwardWeights& op);
Kernel prepare(const BatchNormForward& op);
Kernel prepare(const BatchNormBackward& op);

/// While it lives, oneDNN neither plans for nor uses any thread but the calling one.
class OneThread {
 public:
  OneThread();
  ~OneThread();
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;

 private:
  int threads_before_;
};

}  // namespace scalescope::engine::onednn
