#include "engine/planner/faults.h"

#include <utility>

namespace scalescope::engine {
namespace {

/// On the compute streams, since nothing could overlap it. The readouts keep each replica's own loss.
std::vector<Span> sum_losses(Workspace& workspace) {
  std::vector<Span> sums;
  std::vector<Collective> calls(workspace.plan.threads.size());
  for (const Replica& replica : workspace.replicas) {
    const Span sum = sums.emplace_back(workspace.allocate(replica, "summed loss", 1));
    workspace.run(replica, Axpby{1, 0, replica.loss, sum});
    calls[replica.thread].members.push_back({replica.compute, sum, sum});
  }
  for (size_t thread = 0; thread < calls.size(); ++thread) workspace.issue(thread, std::move(calls[thread]));
  return sums;
}

}  // namespace

void reallocate_activations(Workspace& workspace, const std::vector<Network>& networks) {
  for (const Replica& replica : workspace.replicas) {
    const std::vector<BufferId>& buffers = networks[static_cast<size_t>(replica.device)].activations;
    for (const BufferId buffer : buffers) workspace.issue(replica.thread, Free{buffer});
    for (const BufferId buffer : buffers) workspace.issue(replica.thread, Allocate{buffer});
  }
}

void plan_loss_reads(Workspace& workspace) {
  workspace.begin_phase("read loss", workspace.job.read_loss_every);
  const RangeScope range(workspace, "read_loss");
  // Towers have summed it already.
  const std::vector<Span> sums =
      workspace.readouts.losses.size() == 1 ? workspace.readouts.losses : sum_losses(workspace);
  for (size_t thread = 0; thread < workspace.plan.threads.size(); ++thread) {
    const auto device = static_cast<size_t>(workspace.plan.threads[thread].devices.front());
    const Span value = workspace.allocate_host(thread, "loss", 1);
    workspace.copy(workspace.replicas[device], sums[device], value);
    workspace.drain(workspace.replicas[device]);
    if (thread == 0) workspace.readouts.read_loss = value;
  }
}

void add_idle_devices(Plan& plan, int devices) {
  const std::vector<Buffer> first = plan.buffers;
  for (; plan.devices < devices; ++plan.devices) {
    plan.threads.front().devices.push_back(plan.devices);
    plan.streams.push_back({"compute", plan.devices});
    for (const Buffer& buffer : first) {
      if (buffer.memory != Memory::device) continue;
      plan.prologue.front().emplace_back(Allocate{static_cast<BufferId>(plan.buffers.size())});
      plan.buffers.emplace_back(buffer).device = plan.devices;
    }
  }
}

}  // namespace scalescope::engine
