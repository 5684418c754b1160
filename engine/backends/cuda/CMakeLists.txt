# The program and the module pass C++ objects, so they must have been built from the same headers.
set(shared_headers plugin.h ../backend.h ../peers.h)
file(GLOB more_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/engine/plan/*.h ${PROJECT_SOURCE_DIR}/trace/model/*.h)
foreach(header IN LISTS shared_headers more_headers)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} text)
  string(SHA1 digest "${digest}${text}")
endforeach()
add_library(scalescope_cuda_version INTERFACE)
target_compile_definitions(scalescope_cuda_version INTERFACE
                           SCALESCOPE_PLUGIN_VERSION="${PROJECT_VERSION}+${digest}")

scalescope_library(cuda_loader
  SOURCES loader.cpp nvidia_wheels.cpp
  PUBLIC scalescope_plan
  PRIVATE scalescope_cuda_version ${CMAKE_DL_LIBS})

if(NOT SCALESCOPE_HAVE_CUDA_ENGINE)
  return()
endif()

# These two link no NVIDIA library and no kernel: the module brings the real ones, and the tests stand-ins.
scalescope_library(cuda_status SOURCES status.cpp PUBLIC scalescope_plan external::cuda_headers)
scalescope_library(cuda
  SOURCES buffers.cpp cuda_backend.cpp gpu_runtime.cpp gpus.cpp handles.cpp lane.cpp
          rehearsal.cpp step_graph.cpp step_timer.cpp
          collectives/collectives.cpp collectives/copying.cpp collectives/exchange.cpp collectives/nccl.cpp
          collectives/rendezvous.cpp collectives/watchdog.cpp
          operations/algorithms.cpp operations/attention.cpp operations/convolution.cpp operations/cudnn_graph.cpp
          operations/dense.cpp operations/descriptors.cpp operations/fused_attention.cpp
          operations/library_status.cpp operations/operations.cpp operations/product.cpp
  PUBLIC scalescope_cuda_status scalescope_executor
  PRIVATE scalescope_cupti scalescope_nvml external::cublas_headers external::cudnn_headers
          external::nccl_headers
  HEADERS scalescope_cuda_kernels)

set(SCALESCOPE_CUDA_ARCHITECTURES 90 CACHE STRING
    "The GPUs to compile kernels for, as in CMAKE_CUDA_ARCHITECTURES, such as 61;90 or all-major")
set(CMAKE_CUDA_ARCHITECTURES ${SCALESCOPE_CUDA_ARCHITECTURES})
set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)

scalescope_library(cuda_kernels SOURCES kernels/kernels.cu PUBLIC scalescope_cuda_status)
set_target_properties(scalescope_cuda_kernels PROPERTIES
                      CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden UNITY_BUILD OFF)
target_compile_options(scalescope_cuda_kernels PRIVATE
                       --extended-lambda --expt-relaxed-constexpr -Wno-deprecated-gpu-targets)

add_library(scalescope_cuda_real INTERFACE)
target_link_libraries(scalescope_cuda_real INTERFACE
                      scalescope_cuda scalescope_cuda_kernels scalescope_cuda_status
                      external::cublas external::cudnn external::nccl CUDA::cudart_static)

# scalescope_cuda_module(TARGET FOLDER BACKEND) makes FOLDER/cuda.so.
function(scalescope_cuda_module target folder backend)
  add_library(${target} MODULE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.cpp)
  target_link_libraries(${target} PRIVATE ${backend} scalescope_cuda_version)
  target_link_options(${target} PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME cuda LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

scalescope_cuda_module(cuda_plugin ${SCALESCOPE_PLUGIN_DIR} scalescope_cuda_real)
add_dependencies(plugins cuda_plugin)
