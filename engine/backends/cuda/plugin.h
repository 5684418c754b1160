#pragma once

// What the program and the cuda back end's module agree on. It needs no CUDA header.

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "engine/backends/backend.h"
#include "engine/backends/peers.h"

namespace scalescope::engine::cuda {

/// This process's place among several, each of which drives one GPU.
struct Membership {
  int rank = 0;
  int world_size = 1;
  int local_rank = 0;
  std::filesystem::path rendezvous;  // A folder that all ranks see, and no other job uses.
  Peers* peers = nullptr;  // Under MPI the ranks meet through this instead, and a plan may use fewer.
};

struct BackendOptions {
  std::optional<Membership> membership;
  /// Hears why a session runs untraced. May be empty.
  std::function<void(const std::string&)> warn;
};

/// Loads lib/scalescope/cuda.so from beside the program's bin/, for good. Throws InputError, saying what is
/// missing.
std::unique_ptr<Backend> load_backend(const BackendOptions& options);

/// The module exports two C names: a function that returns the version of this interface, and one that
/// returns a new Backend.
inline constexpr const char* version_symbol = "scalescope_cuda_version";
inline constexpr const char* factory_symbol = "scalescope_cuda_backend";
using VersionFunction = const char*();
using FactoryFunction = Backend*(const BackendOptions&);

}  // namespace scalescope::engine::cuda
