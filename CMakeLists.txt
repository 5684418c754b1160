cmake_minimum_required(VERSION 3.25)
project(scalescope VERSION 0.1.0 LANGUAGES CXX)

option(SCALESCOPE_TESTS "Build the tests and benchmarks" OFF)
option(SCALESCOPE_ONEDNN "Use oneDNN in the cpu back end; OFF leaves the reference loops" ON)
set(SCALESCOPE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as thread or address,undefined")

include(cmake/settings.cmake)
include(cmake/dependencies.cmake)
include(cmake/cuda.cmake)

add_subdirectory(support)
add_subdirectory(trace)
add_subdirectory(probes/host)
add_subdirectory(probes/import)
add_subdirectory(reports)
add_subdirectory(engine)
add_subdirectory(scenarios)
add_subdirectory(cli)

if(SCALESCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
