// What a session does before its first step.
//
// A kernel's first launch loads its code, and waits for whatever the GPU is running. Behind a collective that
// can deadlock, and a capture forbids it. So everything runs once now, and the prologue's Allocate commands
// then wipe what it wrote.

#include <future>
#include <vector>

#include "engine/backends/cuda/gpu_runtime.h"

namespace scalescope::engine::cuda {

// The first collective of each kind connects the ranks, and holds its thread inside NCCL until they have all
// called. Nothing can release that thread safely, so processes make such a call only just after they have
// met, and never while another may yet run out of memory. A later meeting waits on the GPU, where it can be
// aborted.
void GpuRuntime::rehearse() {
  collectives_.connect();
  if (exchange_) exchange_->meet();
  buffers_.allocate();
  choose_algorithms();
  rehearse_launches();
  if (exchange_) exchange_->meet();
  collectives_.rehearse();
  drain_all();
}

void GpuRuntime::choose_algorithms() {
  algorithms_.time_candidates(context_.memory(0), context_.abort);
  if (exchange_) algorithms_.prefer(exchange_->gather_lists(algorithms_.choices()));
}

// cuDNN may give an algorithm's workspace and still refuse to run it. All devices then change to the next.
void GpuRuntime::rehearse_launches() {
  for (;;) {
    algorithms_.use_best();
    for (const auto& lane : lanes_) {
      if (lane) lane->allocate_scratch();
    }
    try {
      for (const Task& launch : launches_) {
        context_.abort.check();
        launch(context_.memory(0));
      }
      return drain_all();
    } catch (const AlgorithmFailure& failure) {
      drain_all();
      if (!algorithms_.drop(failure)) throw;
    }
  }
}

void GpuRuntime::capture_graphs() {
  std::vector<std::future<void>> captures;
  captures.reserve(graphs_.size());
  for (auto& entry : graphs_) {
    captures.push_back(std::async(std::launch::async, [this, &entry] {
      auto& [device, graph] = entry;
      collectives_.watch(device, graph.origin(), "graph capture", [&] { entry.second.capture(); });
    }));
  }
  for (std::future<void>& capture : captures) capture.get();
}

}  // namespace scalescope::engine::cuda
