scalescope_test(cli SOURCES commands_test.cpp what_if_test.cpp sharing_test.cpp doctor_test.cpp LINK scalescope_cli)
target_compile_definitions(cli_test PRIVATE SCALESCOPE_PROGRAM="$<TARGET_FILE:scalescope>")
add_dependencies(cli_test scalescope)
