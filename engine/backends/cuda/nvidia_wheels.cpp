#include "engine/backends/cuda/nvidia_wheels.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>
#include <optional>
#include <system_error>

#include "support/error.h"
#include "support/text/text.h"

namespace scalescope::engine::cuda {
namespace {

namespace fs = std::filesystem;

struct NvidiaLibrary {
  std::string file;
  std::string folder;  // In a wheel of its own. From CUDA 13 on, the toolkit's libraries share one.
  std::string wheel;   // Empty if the back end runs without it.
};

/// Each before any that needs it.
std::vector<NvidiaLibrary> libraries_of(int major) {
  const std::string suffix = fmt::format("-cu{}", major);
  const auto of_toolkit = [&](std::string_view name, const std::string& part, const std::string& wheel) {
    return NvidiaLibrary{fmt::format("lib{}.so.{}", name, major), major < 13 ? part : suffix.substr(1),
                         major < 13 && !wheel.empty() ? wheel + suffix : wheel};
  };
  return {of_toolkit("cublas", "cublas", "nvidia-cublas"),
          of_toolkit("nvrtc", "cuda_nvrtc", ""),  // cuDNN compiles its fused attention with it.
          of_toolkit("cupti", "cuda_cupti", "nvidia-cuda-cupti"),
          {"libcudnn.so.9", "cudnn", "nvidia-cudnn" + suffix},
          {"libnccl.so.2", "nccl", "nvidia-nccl" + suffix}};
}

std::optional<fs::path> find_in_wheels(const NvidiaLibrary& library, std::span<const fs::path> folders) {
  for (const fs::path& folder : folders) {
    std::error_code ignored;
    if (fs::path path = folder / library.folder / "lib" / library.file; fs::exists(path, ignored))
      return path;
  }
  return {};
}

}  // namespace

std::vector<fs::path> wheel_folders() {
  const char* stated = std::getenv("SCALESCOPE_NVIDIA_WHEELS");
  std::vector<fs::path> folders;
  for (const std::string& folder : split(stated == nullptr ? "" : stated, ':')) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

bool has_wheels_for(int cuda_major, std::span<const fs::path> folders) {
  return find_in_wheels(libraries_of(cuda_major).front(), folders).has_value();
}

std::vector<std::string> load_nvidia_libraries(int cuda_major, std::span<const fs::path> folders) {
  std::vector<std::string> missing;
  for (const NvidiaLibrary& library : libraries_of(cuda_major)) {
    const std::optional<fs::path> found = find_in_wheels(library, folders);
    if (dlopen(found.value_or(library.file).c_str(), RTLD_NOW | RTLD_LOCAL) != nullptr ||
        library.wheel.empty())
      continue;
    if (found)
      throw InputError(fmt::format("the wheel {} is installed, and does not load: {}", library.wheel,
                                   printable(dlerror(), 500)));
    missing.push_back(library.wheel);
  }
  return missing;
}

}  // namespace scalescope::engine::cuda
