scalescope_library(cli
  SOURCES explain_command.cpp list_command.cpp output.cpp progress.cpp run_command.cpp stop_signal.cpp
          compare_command.cpp doctor_command.cpp export_command.cpp record_command.cpp view_command.cpp
          what_if.cpp estimate_command.cpp link_log.cpp
  PRIVATE scalescope_scenarios scalescope_loader scalescope_doctor scalescope_import scalescope_record
          scalescope_estimate scalescope_links ${CMAKE_DL_LIBS})

add_executable(scalescope main.cpp)
target_link_libraries(scalescope PRIVATE scalescope_cli scalescope_support CLI11::CLI11)
target_compile_definitions(scalescope PRIVATE SCALESCOPE_VERSION="${PROJECT_VERSION}")
# The parser is header-only and runs once: optimizing it would only slow the build.
target_compile_options(scalescope PRIVATE -O0)
set_target_properties(scalescope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(scalescope scalescope_injected)
