find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)
include(GoogleTest)

add_custom_target(benchmarks)
add_custom_target(sanitized_tests)

scalescope_library(testing SOURCES common/files.cpp PUBLIC scalescope_support GTest::gmock GTest::gtest)
target_compile_definitions(scalescope_testing PRIVATE SCALESCOPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
scalescope_library(allocation_counter SOURCES common/allocation_counter.cpp)

# scalescope_test(NAME SOURCES file... LINK target... [LABEL label])
# Makes build/tests/bin/NAME_test. The label "sanitized" also runs it in `./dev sanitize`.
function(scalescope_test name)
  cmake_parse_arguments(arg "" "LABEL" "SOURCES;LINK" ${ARGN})
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${arg_LINK} scalescope_testing GTest::gmock_main)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  # Optimizing the assertion macros would take longer than the tests do.
  target_compile_options(${name}_test PRIVATE -O0)
  if(NOT arg_LABEL)
    set(arg_LABEL ${name})
  elseif(arg_LABEL STREQUAL "sanitized")
    add_dependencies(sanitized_tests ${name}_test)
  endif()
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES LABELS ${arg_LABEL} TIMEOUT 900)
endfunction()

# scalescope_benchmark(NAME SOURCES file... LINK target...) makes build/bench/NAME_bench.
function(scalescope_benchmark name)
  cmake_parse_arguments(arg "" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name}_bench ${arg_SOURCES})
  target_link_libraries(${name}_bench PRIVATE ${arg_LINK} benchmark::benchmark_main)
  set_target_properties(${name}_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  add_dependencies(benchmarks ${name}_bench)
endfunction()

add_test(NAME Dev.FetchesAnInstallerAndInstallsEachGroupOnce
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/tools/environment_test.sh ${PROJECT_SOURCE_DIR})

add_subdirectory(support)
add_subdirectory(trace)
add_subdirectory(probes/host)
add_subdirectory(probes/import)
add_subdirectory(reports)
add_subdirectory(sharing)
add_subdirectory(engine)
if(SCALESCOPE_HAVE_CUDA)
  add_subdirectory(cuda_standin)
  add_subdirectory(probes/cupti)
  add_subdirectory(probes/nvml)
endif()
add_subdirectory(scenarios)
add_subdirectory(cli)
add_subdirectory(probes/record)
add_subdirectory(bench)
