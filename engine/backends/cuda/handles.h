#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>

namespace scalescope::engine::cuda {

/// Releasing fails only once the GPU is lost, and that has been reported where it happened.
template <auto Release>
struct Releaser {
  template <class Object>
  void operator()(Object* object) const {
    static_cast<void>(Release(object));
  }
};

template <class Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

using OwnedStream = Owned<cudaStream_t, cudaStreamDestroy>;
using OwnedEvent = Owned<cudaEvent_t, cudaEventDestroy>;
using DeviceMemory = Owned<std::byte*, cudaFree>;
using PinnedMemory = Owned<std::byte*, cudaFreeHost>;

/// It does not synchronize with the default stream. An urgent stream's blocks are scheduled first.
OwnedStream make_stream(int gpu, bool urgent = false);
OwnedEvent make_event(int gpu, unsigned flags = cudaEventDisableTiming);

/// Both throw a RunError that names `purpose` if there is not enough. Every GPU can reach pinned memory.
DeviceMemory allocate_on_gpu(int gpu, size_t bytes, std::string_view purpose);
PinnedMemory allocate_pinned(size_t bytes, std::string_view purpose);

}  // namespace scalescope::engine::cuda
