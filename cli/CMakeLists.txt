# A library by itself, so that a new commit compiles nothing else.
execute_process(COMMAND git describe --always --dirty --abbrev=12 --exclude=* WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit OR NOT EXISTS ${PROJECT_SOURCE_DIR}/.git)
  set(commit unknown)
elseif(EXISTS ${PROJECT_SOURCE_DIR}/.git/logs/HEAD)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/.git/logs/HEAD)
endif()
scalescope_library(version SOURCES version.cpp PRIVATE scalescope_support)
# Unoptimized, the version stays one string in the program, for `strings` and a test to find.
target_compile_options(scalescope_version PRIVATE -O0)
target_compile_definitions(scalescope_version PRIVATE
  SCALESCOPE_VERSION="${PROJECT_VERSION}" SCALESCOPE_COMMIT="${commit}"
  SCALESCOPE_CPU_KERNELS="$<IF:$<BOOL:${SCALESCOPE_ONEDNN}>,oneDNN,reference loops>")

scalescope_library(cli
  SOURCES commands/*.cpp terminal/*.cpp
  PUBLIC scalescope_version
  PRIVATE scalescope_scenarios scalescope_open scalescope_doctor scalescope_import scalescope_record
          scalescope_estimate scalescope_links scalescope_query ${CMAKE_DL_LIBS})

add_executable(scalescope main.cpp)
target_link_libraries(scalescope PRIVATE scalescope_cli scalescope_support CLI11::CLI11)
# The parser is header-only and runs once: optimizing it would only slow the build.
target_compile_options(scalescope PRIVATE -O0)
set_target_properties(scalescope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(scalescope scalescope_injected scalescope_python_path scalescope_witness)
