scalescope_test(cuda LABEL standin
  SOURCES algorithms_test.cpp faults_test.cpp machine.cpp precision_test.cpp processes_test.cpp
          strictness_test.cpp training_test.cpp waiting_test.cpp
  LINK backend_suite standin_backend scalescope_doctor scalescope_scenarios external::nccl_headers)

scalescope_test(cuda_program LABEL standin SOURCES program_test.cpp LINK scalescope_cli)
target_compile_definitions(cuda_program_test PRIVATE
  SCALESCOPE_PROGRAM="$<TARGET_FILE:scalescope>"
  SCALESCOPE_STANDIN_PLUGIN="$<TARGET_FILE:standin_plugin>"
  SCALESCOPE_OTHER_LIBRARY="$<TARGET_FILE:standin_activity>")
add_dependencies(cuda_program_test scalescope standin_plugin)

# What NVIDIA's own libraries can show with no GPU.
scalescope_test(cuda_libraries LABEL standin SOURCES libraries_test.cpp LINK scalescope_cuda_real)
target_compile_definitions(cuda_libraries_test PRIVATE SCALESCOPE_PLUGIN="$<TARGET_FILE:cuda_plugin>")
add_dependencies(cuda_libraries_test cuda_plugin)

# The suite on real GPUs. It fails without one, so it is run by hand and not by ctest.
add_executable(cuda_gpu_test precision_test.cpp real_gpus.cpp)
target_link_libraries(cuda_gpu_test PRIVATE backend_suite scalescope_cuda_loader CUDA::cudart_static
                                            GTest::gmock_main)
add_dependencies(cuda_gpu_test cuda_plugin)
target_compile_options(cuda_gpu_test PRIVATE -O0)
# Beside the program, so that it loads the same module.
set_target_properties(cuda_gpu_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
