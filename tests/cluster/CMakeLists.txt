scalescope_test(roll_call SOURCES roll_call_test.cpp LINK scalescope_cluster)
if(NOT TARGET scalescope_mpi)
  return()
endif()

# Run by mpirun, from ranks_test. Beside the program, so that it loads the same module.
add_executable(ranks_training ranks_training.cpp)
target_link_libraries(ranks_training PRIVATE scalescope_cluster scalescope_cpu scalescope_training GTest::gmock_main)
target_compile_options(ranks_training PRIVATE -O0)
set_target_properties(ranks_training PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

scalescope_test(ranks SOURCES ranks_test.cpp LINK scalescope_cli)
target_compile_definitions(ranks_test PRIVATE
  SCALESCOPE_PROGRAM="$<TARGET_FILE:scalescope>" SCALESCOPE_MPIEXEC="${MPIEXEC_EXECUTABLE}")
add_dependencies(ranks_test scalescope scalescope_mpi ranks_training)
