#pragma once

#include <vector>

#include "engine/planner/workspace.h"

namespace scalescope::engine {

/// For each thread, a bounded queue of batches in host memory. Each of its loader's workers fills a part of
/// every batch, in the background; with no workers the thread fills the batch when it needs it.
class InputPipeline {
 public:
  explicit InputPipeline(Workspace& workspace);

  /// Takes the next batch and starts its copies to the devices.
  void begin_step();
  /// Gives the batch back once the copies are done. This holds the host to one step ahead of the devices.
  void end_step();

  /// The first thread's batch, valid between the two calls above. It has an equal part for each of the
  /// thread's replicas.
  Span staged_input(size_t input) const { return queues_.front().inputs[input]; }
  Span staged_step_values() const { return queues_.front().step_values; }

 private:
  struct Worker {
    SemaphoreId free = 0;
    SemaphoreId ready = 0;
  };
  struct Queue {
    std::vector<Worker> workers;
    std::vector<Span> inputs;
    Span labels, step_values;
  };

  void add_queue(size_t thread);
  LoadBatch staged_for(const Replica& replica) const;
  /// What one of `workers` does for a batch of the thread.
  Commands loads_of(size_t thread, int worker, int workers) const;

  Workspace& workspace_;
  std::vector<Queue> queues_;
  std::vector<EventId> copied_;  // By device.
};

}  // namespace scalescope::engine
