#pragma once

#include <vector>

#include "engine/planner/workspace.h"

namespace scalescope::engine {

/// The model's arithmetic on one replica, which is the same under every strategy.
struct Network {
  std::vector<Op> forward;  // Up to the loss.
  /// By layer, to be run from the last to the first. After a layer's, its weights' gradients are final.
  std::vector<std::vector<Op>> backward;

  /// By layer, for embeddings only: the rows that forward expects to find, and their gradients after
  /// backward. Both are sized for Workspace::most_samples().
  std::vector<Span> rows;
  std::vector<Span> row_gradients;
};

/// Allocates the replica's weights, gradients and activations. Its inputs must exist.
Network build_network(Workspace& workspace, Replica& replica);

/// Gives `weights` the model's first values, which are the same in every place.
void initialize_weights(Workspace& workspace, const Place& place, const Span& weights);

}  // namespace scalescope::engine
