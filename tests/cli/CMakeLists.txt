find_program(SCALESCOPE_PYTHON python3 REQUIRED)

scalescope_test(cli
  SOURCES commands_test.cpp doctor_test.cpp outputs_test.cpp recorded_program_test.cpp sharing_test.cpp
          what_if_test.cpp
  LINK scalescope_cli)
target_compile_definitions(cli_test PRIVATE SCALESCOPE_PROGRAM="$<TARGET_FILE:scalescope>"
                                            SCALESCOPE_PYTHON="${SCALESCOPE_PYTHON}")
add_dependencies(cli_test scalescope)
