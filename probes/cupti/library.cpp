#include "probes/cupti/library.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "probes/cupti/unavailable.h"

namespace scalescope::cupti {
namespace {

constexpr std::array<const char*, 2> cuda_majors{"13", "12"};
constexpr int load_flags = RTLD_NOW | RTLD_LOCAL;

/// With a final slash; empty if the library is not loaded.
std::string folder_of_loaded(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  link_map* map = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return {};
  const std::string path = map->l_name;
  return path.substr(0, path.rfind('/') + 1);
}

std::string find_library() {
  if (const char* chosen = std::getenv("SCALESCOPE_CUPTI"); chosen != nullptr && *chosen != 0) return chosen;
  std::vector<std::string> candidates;
  for (const std::string major : cuda_majors) {
    std::string name = "libcupti.so." + major;
    if (dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) return name;
    const std::string runtime = folder_of_loaded("libcudart.so." + major);
    if (runtime.empty()) continue;
    // As a toolkit, a CUDA 12 wheel and an older toolkit lay them out.
    for (const char* step : {"", "../../cuda_cupti/lib/", "../extras/CUPTI/lib64/"})
      candidates.push_back(std::string(runtime).append(step).append(name));
  }
  for (const std::string major : cuda_majors) candidates.push_back("libcupti.so." + major);
  candidates.emplace_back(SCALESCOPE_CUPTI_LIBRARY);
  for (const std::string& candidate : candidates) {
    if (dlopen(candidate.c_str(), load_flags) != nullptr) return candidate;
  }
  throw Unavailable("libcupti was not found; install CUDA's CUPTI, or name the file in SCALESCOPE_CUPTI");
}

}  // namespace

Library Library::open(const std::string& path) {
  void* handle = dlopen(path.c_str(), load_flags);
  if (handle == nullptr) throw Unavailable(std::string("cannot load CUPTI: ") + dlerror());
  const auto optional = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
  };
  const auto required = [&](auto& function, const char* name) {
    optional(function, name);
    if (function == nullptr) throw Unavailable(path + " has no " + name + "; CUPTI 12 or later is needed");
  };

  Library library;
  decltype(&cuptiGetVersion) get_version = nullptr;
  required(get_version, "cuptiGetVersion");
  required(library.get_result_string, "cuptiGetResultString");
  required(library.get_callback_name, "cuptiGetCallbackName");
  required(library.subscribe, "cuptiSubscribe");
  required(library.unsubscribe, "cuptiUnsubscribe");
  required(library.enable_domain, "cuptiEnableDomain");
  required(library.enable_callback, "cuptiEnableCallback");
  required(library.set_thread_id_type, "cuptiSetThreadIdType");
  required(library.get_stream_id, "cuptiGetStreamIdEx");
  required(library.register_clock, "cuptiActivityRegisterTimestampCallback");
  required(library.register_buffers, "cuptiActivityRegisterCallbacks");
  required(library.enable, "cuptiActivityEnable");
  required(library.disable, "cuptiActivityDisable");
  required(library.flush_all, "cuptiActivityFlushAll");
  required(library.get_next_record, "cuptiActivityGetNextRecord");
  required(library.get_dropped, "cuptiActivityGetNumDroppedRecords");
  required(library.push_external_id, "cuptiActivityPushExternalCorrelationId");
  required(library.pop_external_id, "cuptiActivityPopExternalCorrelationId");
  optional(library.enable_runtime_call, "cuptiActivityEnableRuntimeApi");
  optional(library.enable_driver_call, "cuptiActivityEnableDriverApi");
  optional(library.enable_all_sync_records, "cuptiActivityEnableAllSyncRecords");
  library.check(get_version(&library.version), "cuptiGetVersion");
  return library;
}

const Library& Library::get() {
  static const Library library = open(find_library());
  return library;
}

void Library::check(CUptiResult result, std::string_view call) const {
  if (result == CUPTI_SUCCESS) return;
  const char* name = nullptr;
  if (get_result_string(result, &name) != CUPTI_SUCCESS || name == nullptr) name = "an unknown error";
  std::string message = std::string(call) + " failed with " + name;
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    message = "another tool holds CUPTI, such as torch.profiler, Nsight or compute-sanitizer";
  } else if (result == CUPTI_ERROR_NOT_INITIALIZED || result == CUPTI_ERROR_UNKNOWN) {
    message += "; the NVIDIA driver may be missing, or older than this CUPTI";
  }
  throw Unavailable(message);
}

}  // namespace scalescope::cupti
