find_program(SCALESCOPE_PYTHON python3 REQUIRED)

function(scalescope_record_test name)
  scalescope_test(${name} ${ARGN})
  target_link_libraries(${name}_test PRIVATE scalescope_cli scalescope_import scalescope_sketch)
  target_compile_definitions(${name}_test PRIVATE SCALESCOPE_PROGRAM="$<TARGET_FILE:scalescope>")
  add_dependencies(${name}_test scalescope)
endfunction()

scalescope_record_test(record SOURCES command_test.cpp processes_test.cpp python_test.cpp)
target_compile_definitions(record_test PRIVATE
  SCALESCOPE_INJECTED="$<TARGET_FILE:scalescope_injected>" SCALESCOPE_PYTHON="${SCALESCOPE_PYTHON}"
  SCALESCOPE_NM="${CMAKE_NM}" SCALESCOPE_READELF="${CMAKE_READELF}")

if(NOT SCALESCOPE_HAVE_CUDA)
  return()
endif()

add_executable(nvtx_program nvtx_program.cpp)
target_link_libraries(nvtx_program PRIVATE scalescope_nvtx external::nvtx_headers Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(nvtx_program PRIVATE -O0)
foreach(program cuda_program nccl_program)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE standin_cupti external::cupti_headers external::nvtx_headers
                                           ${CMAKE_DL_LIBS})
  target_compile_options(${program} PRIVATE -O0)
endforeach()

scalescope_record_test(record_cuda SOURCES communicators_test.cpp cuda_test.cpp nccl_calls_test.cpp
                       LINK scalescope_nccl_bytes scalescope_nvtx_listener external::cupti_headers LABEL standin)
target_compile_definitions(record_cuda_test PRIVATE
  SCALESCOPE_NVTX_PROGRAM="$<TARGET_FILE:nvtx_program>" SCALESCOPE_CUDA_PROGRAM="$<TARGET_FILE:cuda_program>"
  SCALESCOPE_NCCL_PROGRAM="$<TARGET_FILE:nccl_program>" SCALESCOPE_INJECTED="$<TARGET_FILE:scalescope_injected>"
  SCALESCOPE_PYTHON="${SCALESCOPE_PYTHON}" SCALESCOPE_STANDIN_CUPTI="$<TARGET_SONAME_FILE:standin_cupti>"
  SCALESCOPE_CUPTI_LIBRARY="${SCALESCOPE_CUPTI_LIBRARY}"
  SCALESCOPE_STANDIN_NVML="$<TARGET_FILE:standin_nvml>" SCALESCOPE_NCCL="${SCALESCOPE_nccl_LIBRARY}")
add_dependencies(record_cuda_test nvtx_program cuda_program nccl_program standin_nvml)
