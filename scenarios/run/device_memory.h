#pragma once

// What a simulated job holds on each device at its peak.

#include <algorithm>
#include <optional>
#include <string>

#include "engine/planner/job.h"
#include "reports/model/training_plan.h"

namespace scalescope::scenarios {

/// In bytes, as floating point, since a refused job's sizes may pass int64.
struct DeviceMemory {
  double weights = 0;
  double gradients = 0;
  double optimizer = 0;  // Its moments.
  double activations = 0;
  double logits = 0;  // With what the loss makes of them.
  double workspace = 0;
  /// With the model's code in Hugging Face's Transformers, which fuses less and so keeps more.
  std::optional<double> hugging_face_peak;

  double peak() const { return weights + gradients + optimizer + activations + logits + workspace; }
  /// The larger of the two, with what the allocator may waste.
  double cautious_peak() const { return 1.05 * std::max(peak(), hugging_face_peak.value_or(0)); }
  reports::NamedParts<double> parts() const {
    return {{"weights", weights},         {"gradients", gradients}, {"optimizer", optimizer},
            {"activations", activations}, {"logits", logits},       {"workspace", workspace}};
  }
};

/// A transformer as PyTorch holds it, under DistributedDataParallel, ZeRO or FSDP. The model must have its
/// sizes. docs/reference/planning.md gives the terms.
DeviceMemory pytorch_memory(const engine::Job& job);

/// The buffers of our own plan on its first device. The job must let that one stand for all.
DeviceMemory planned_memory(engine::Job job);

}  // namespace scalescope::scenarios
