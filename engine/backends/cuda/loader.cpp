#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "engine/backends/cuda/nvidia_wheels.h"
#include "engine/backends/cuda/plugin.h"
#include "support/error.h"
#include "support/modules.h"
#include "support/text/text.h"

namespace scalescope::engine::cuda {
namespace {

int newest_cuda_of(void* driver) {
  int version = 0;
  if (auto* ask = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDriverGetVersion"))) ask(&version);
  return version / 1000;
}

/// Of the pip package's modules, the one for the installed wheels; with none, for the newest CUDA whose
/// libraries the system has.
std::filesystem::path prepare_packaged_module(void* driver) {
  std::vector<int> majors = packaged_cuda_majors();
  if (majors.empty()) {
    throw InputError(fmt::format("{} is missing; ./dev build makes it, and installs CUDA if need be",
                                 quote(module_path("cuda.so").native())));
  }
  const int oldest = majors.back();
  const int newest = newest_cuda_of(driver);
  if (newest == 0) throw InputError("libcuda.so.1 gives no version, so it is a stub and no driver");
  std::erase_if(majors, [&](int major) { return major > newest; });
  if (majors.empty())
    throw InputError(
        fmt::format("the driver is for CUDA {}, and this package needs {} or later", newest, oldest));
  const std::vector<std::filesystem::path> folders = wheel_folders();
  if (const auto installed =
          std::ranges::find_if(majors, [&](int major) { return has_wheels_for(major, folders); });
      installed != majors.end())
    majors = {*installed};
  std::vector<std::string> wanted;
  for (const int major : majors) {
    const std::vector<std::string> missing = load_nvidia_libraries(major, folders);
    if (missing.empty()) return module_path(packaged_cuda_module(major));
    if (wanted.empty()) wanted = missing;
  }
  throw InputError(
      fmt::format("NVIDIA's libraries for CUDA {} are missing; PyTorch brings them, or: pip install {}",
                  majors.front(), join(wanted, " ")));
}

}  // namespace

std::unique_ptr<Backend> load_backend(const BackendOptions& options) {
  // The module brings a gigabyte of libraries, so a machine with no driver is spared loading it.
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (driver == nullptr) throw InputError("no NVIDIA driver is installed (libcuda.so.1 cannot be loaded)");

  const std::filesystem::path path =
      has_module("cuda.so") ? module_path("cuda.so") : prepare_packaged_module(driver);
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) throw InputError("its module does not load: " + printable(dlerror(), 500));

  auto* version = reinterpret_cast<VersionFunction*>(dlsym(module, version_symbol));
  auto* make = reinterpret_cast<FactoryFunction*>(dlsym(module, factory_symbol));
  if (version == nullptr || make == nullptr || std::string_view(version()) != SCALESCOPE_PLUGIN_VERSION) {
    throw InputError(
        fmt::format("{} is from another version of scalescope; run ./dev build", quote(path.native())));
  }
  return std::unique_ptr<Backend>(make(options));
}

}  // namespace scalescope::engine::cuda
