#pragma once

// The pip package has a module for each major version of CUDA, and none of NVIDIA's libraries. Those come
// from NVIDIA's own wheels, which PyTorch brings along.

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace scalescope::engine::cuda {

/// Those that the package's launcher names in $SCALESCOPE_NVIDIA_WHEELS: each `nvidia` on Python's path.
std::vector<std::filesystem::path> wheel_folders();

bool has_wheels_for(int cuda_major, std::span<const std::filesystem::path> folders);

/// Loads the libraries that the module needs, from the wheels or else from the system, so that it finds them
/// by name. Returns the wheels to install for those that did not load.
std::vector<std::string> load_nvidia_libraries(int cuda_major,
                                               std::span<const std::filesystem::path> folders);

}  // namespace scalescope::engine::cuda
