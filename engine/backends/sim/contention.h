#pragma once

#include <vector>

#include "engine/backends/sim/cost_model.h"
#include "engine/backends/sim/draft.h"

namespace scalescope::engine {

/// Turns work into tasks that compete for what a machine shares: each device's multiprocessors and its
/// link, and each node's host bridge, memory bus and network adapter.
///
/// A shared link serves one transfer at a time, at its full rate. Work ends once it has both taken its own
/// time and been served, so it is slowed only when the link's users together ask more than it has.
class Contention {
 public:
  /// All three must outlive it.
  Contention(const Plan& plan, const SimulatedMachine& machine, TraceDraft& draft);

  // Each starts once the task `ready` has ended.
  TaskSpan kernel(TaskId ready, int device, const WorkCost& cost);
  /// `home` is the first device of the issuing rank, whose node has the host's end of the work.
  TaskSpan host_task(TaskId ready, int home, const WorkCost& cost);
  TaskSpan copy(TaskId ready, int home, const Copy& copy, const SliceDetail& detail);
  /// One device's part in a collective that all have `joined`. Returns the task that ends it.
  TaskId collective(TaskId joined, int device, double duration_ns);

 private:
  struct Duplex {
    ResourceId in = no_id;
    ResourceId out = no_id;
  };
  struct DeviceParts {
    ResourceId processors = no_id;
    Duplex link;
  };
  struct NodeParts {
    ResourceId memory = no_id;
    Duplex host, network;
  };

  Duplex add_duplex() { return {draft_.graph.add_resource(), draft_.graph.add_resource()}; }
  const DeviceParts& parts_of(int device) const { return devices_[static_cast<size_t>(device)]; }
  const NodeParts& node_of(int device) const { return nodes_[static_cast<size_t>(device / per_node_)]; }

  TaskId holding(TaskId ready, ResourceId resource, double duration_ns);
  TaskSpan on_processors(TaskId ready, int device, double duration_ns);
  /// Extends `work` until the resource has passed its bytes. A rate of 0 is no limit.
  void pass(TaskSpan& work, TaskId ready, ResourceId resource, double bytes, double gbs);

  const Plan& plan_;
  const Hardware& hardware_;
  TraceDraft& draft_;
  int per_node_;
  double kernel_scale_;
  double sharing_factor_;
  bool no_spare_core_;  // The host's threads take their time from the devices.
  std::vector<DeviceParts> devices_;
  std::vector<NodeParts> nodes_;
};

}  // namespace scalescope::engine
