# The tests' folders mirror the source's. They are linked into a few programs, in build/tests/bin/.
find_package(GTest REQUIRED)
find_program(SCALESCOPE_PYTHON python3 REQUIRED)
include(GoogleTest)
get_property(product_libraries GLOBAL PROPERTY SCALESCOPE_LIBRARIES)
include(helpers.cmake)
include(sanitized.cmake)

scalescope_test_library(testing SOURCES common/files.cpp PUBLIC scalescope_support GTest::gmock GTest::gtest)
target_compile_definitions(scalescope_testing PRIVATE SCALESCOPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                              PUBLIC SCALESCOPE_PYTHON="${SCALESCOPE_PYTHON}")
scalescope_library(allocation_counter SOURCES common/allocation_counter.cpp)
scalescope_test_library(trace_samples
  SOURCES trace/sketch.cpp probes/import/samples.cpp probes/import/nsight/export.cpp
  PUBLIC scalescope_import scalescope_testing
  PRIVATE external::isal external::sqlite external::zstd)
scalescope_test_library(report_samples
  SOURCES reports/*.cpp reports/analysis/causes/advice_samples.cpp
  PUBLIC scalescope_query scalescope_estimate scalescope_present scalescope_trace_samples)
scalescope_test_library(backend_rig
  SOURCES engine/backends/large_cases.cpp engine/backends/layers.cpp engine/backends/rig.cpp
  PUBLIC scalescope_checker scalescope_cpu scalescope_training scalescope_testing)

scalescope_test(import
  SOURCES support/*_test.cpp trace/*_test.cpp probes/import/*_test.cpp probes/import/*/*_test.cpp
  LINK scalescope_report_samples)
scalescope_test(reports SOURCES reports/*/*_test.cpp reports/*/*/*_test.cpp LINK scalescope_report_samples)
# What runs on many threads between a file and its report. It is apart so that ThreadSanitizer has little to run.
scalescope_test(parallel SOURCES parallel/*_test.cpp LINK scalescope_open scalescope_trace_samples)

# A program that links the suite names its back ends, by defining all_backends().
scalescope_sources(suite engine/backends/*_test.cpp)
add_library(backend_suite OBJECT ${suite})
target_link_libraries(backend_suite PUBLIC scalescope_backend_rig)
scalescope_compile_as_test(backend_suite)
scalescope_test(engine
  SOURCES engine/backends/cpu/*.cpp engine/checker/*.cpp engine/data/*.cpp engine/model/*.cpp engine/training/*.cpp
          probes/host/*.cpp
  LINK backend_suite scalescope_sim)

# AddressSanitizer maps more memory than a cap on it allows.
scalescope_sanitized_test(import address EXCEPT *UnderAMemoryCap)
scalescope_sanitized_test(reports address)
scalescope_sanitized_test(parallel address)
scalescope_sanitized_test(parallel thread)
scalescope_sanitized_test(engine address)
scalescope_sanitized_test(engine thread SOURCES engine/races/removed_wait_test.cpp)

# It replaces malloc, so it is a program of its own.
scalescope_test(allocation
  SOURCES engine/allocation/*.cpp engine/backends/cpu/cpu_backends.cpp
  LINK scalescope_backend_rig scalescope_allocation_counter)

scalescope_library(planted_jobs SOURCES scenarios/planted/diagnose.cpp scenarios/planted/planted_jobs.cpp
                   PUBLIC scalescope_scenarios)
scalescope_test_library(viewer_samples SOURCES viewer/samples.cpp PUBLIC scalescope_viewer_model scalescope_report_samples)

# What needs the whole program, or takes too long under a sanitizer.
scalescope_test(program
  SOURCES cli/*_test.cpp scenarios/*_test.cpp scenarios/*/*_test.cpp probes/record/*_test.cpp viewer/layout/*.cpp
          engine/backends/sim/*.cpp engine/cluster/roll_call_test.cpp engine/doctor/*_test.cpp engine/detection/*.cpp
  LINK scalescope_cli scalescope_cuda_loader scalescope_doctor scalescope_links scalescope_planted_jobs scalescope_viewer_samples
       scalescope_backend_rig)
scalescope_give_paths(program_test PROGRAM scalescope INJECTED scalescope_injected)
target_compile_definitions(program_tests PRIVATE SCALESCOPE_NM="${CMAKE_NM}" SCALESCOPE_READELF="${CMAKE_READELF}")

if(TARGET scalescope_mpi)
  # Run by mpirun. Beside the program, so that it loads the same module.
  add_executable(ranks_training engine/cluster/ranks_training.cpp)
  target_link_libraries(ranks_training PRIVATE scalescope_cluster scalescope_backend_rig GTest::gmock_main)
  scalescope_compile_as_test(ranks_training)
  set_target_properties(ranks_training PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

  target_sources(program_tests PRIVATE engine/cluster/ranks_test.cpp)
  target_compile_definitions(program_tests PRIVATE SCALESCOPE_MPIEXEC="${MPIEXEC_EXECUTABLE}")
  add_dependencies(program_test scalescope_mpi ranks_training)
endif()

if(TARGET scalescope_viewer)
  scalescope_test(viewer SOURCES viewer/*_test.cpp LINK scalescope_viewer_samples scalescope_viewer_panels scalescope_cli)
  scalescope_give_paths(viewer_test PROGRAM scalescope)
  add_dependencies(viewer_test scalescope_viewer)
endif()

if(SCALESCOPE_HAVE_CUDA)
  add_subdirectory(cuda_standin)
  include(cuda.cmake)
endif()

# Each is a trace that a person can read, beside what `explain` must print. To add or renew one, run in that folder:
#   scalescope explain NAME >NAME.txt
file(GLOB examples CONFIGURE_DEPENDS cli/examples/*)
list(FILTER examples EXCLUDE REGEX "[.]txt$")
foreach(example IN LISTS examples)
  cmake_path(GET example FILENAME name)
  add_test(NAME Examples.${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli/examples
           COMMAND bash -o pipefail -c [["$0" explain "$1" | diff -u "$1.txt" -]] $<TARGET_FILE:scalescope> ${name})
endforeach()

add_test(NAME Dev.FetchesAnInstallerAndInstallsEachGroupOnce
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/tools/environment_test.sh ${PROJECT_SOURCE_DIR})
add_test(NAME Install.AMovedTreeNeedsNothingOutsideItself
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/tools/install_test.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
# The wheel, in a virtual environment beside what a user has: pandas, Jupyter and a browser.
if(SCALESCOPE_USER_PREFIX)
  set(installed ${CMAKE_CURRENT_BINARY_DIR}/installed)
  add_test(NAME Wheel.Installs COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/python/install.sh ${PROJECT_BINARY_DIR}
                                       ${SCALESCOPE_USER_PREFIX}/bin/python ${installed})
  set_tests_properties(Wheel.Installs PROPERTIES FIXTURES_SETUP wheel COST 100)
  foreach(part wheel module page)
    add_test(NAME Wheel.${part} COMMAND ${installed}/venv/bin/python -B -m unittest ${part}_test
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/python)
    set_tests_properties(Wheel.${part} PROPERTIES FIXTURES_REQUIRED wheel TIMEOUT 600)
  endforeach()
endif()
foreach(library IN LISTS product_libraries)
  string(APPEND layers ${library})
  foreach(property SOURCE_DIR SOURCES LINK_LIBRARIES SCALESCOPE_HEADERS)
    get_target_property(value ${library} ${property})
    string(APPEND layers "\t${value}")
  endforeach()
  string(APPEND layers "\n")
endforeach()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/layers.tsv "${layers}")
add_test(NAME Layers.HaveNoCycleAndIncludeOnlyWhatTheyLink
         COMMAND ${SCALESCOPE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/tools/layers_test.py ${PROJECT_SOURCE_DIR} layers.tsv)
add_test(NAME Manual.HasNoBrokenLinkOrLostPage
         COMMAND ${SCALESCOPE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/tools/manual_test.py ${PROJECT_SOURCE_DIR})
add_test(NAME gpu_check COMMAND ${SCALESCOPE_PYTHON} -B -m unittest discover --pattern *_test.py
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/tools/gpu-check)
set_tests_properties(gpu_check PROPERTIES
                     ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tools/gpu-check LABELS gpu_check TIMEOUT 300)

add_subdirectory(bench EXCLUDE_FROM_ALL)
