#include "engine/backends/peers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/error.h"

namespace scalescope::engine {

void require_separable(const Plan& plan) {
  if (std::ssize(plan.threads) == plan.devices) return;
  throw InputError(
      "with a process for each device, parameters cannot live in one place, and no thread can drive several "
      "replicas: use aggregation=allreduce, replicas=all and an embedding other than host, or run with no "
      "launcher");
}

std::string name_ranks(const std::vector<int>& ranks) {
  return fmt::format("{} {}", ranks.size() == 1 ? "rank" : "ranks", fmt::join(ranks, ", "));
}

}  // namespace scalescope::engine
