scalescope_benchmark(import SOURCES import_bench.cpp LINK scalescope_import_samples scalescope_reports)
scalescope_benchmark(host_probe SOURCES host_probe_bench.cpp LINK scalescope_host_probe)
scalescope_benchmark(kernels SOURCES kernels_bench.cpp LINK scalescope_kernels fmt::fmt)
scalescope_benchmark(analysis SOURCES analysis_bench.cpp LINK scalescope_reports)
scalescope_benchmark(models SOURCES models_bench.cpp LINK scalescope_scenarios scalescope_cpu scalescope_allocation_counter)
scalescope_benchmark(loader SOURCES loader_bench.cpp LINK scalescope_scenarios)
scalescope_benchmark(readers SOURCES readers_bench.cpp ../probes/import/nsight/export.cpp
                     LINK scalescope_import scalescope_testing external::sqlite)
scalescope_benchmark(scheduler SOURCES scheduler_bench.cpp LINK scalescope_trace)
scalescope_benchmark(sim SOURCES sim_bench.cpp LINK scalescope_scenarios scalescope_testing)
if(TARGET scalescope_viewer)
  scalescope_benchmark(viewer SOURCES viewer_bench.cpp LINK scalescope_viewer_panels scalescope_testing)
endif()

# It takes arguments and prints Markdown, so `./dev bench` builds it but does not run it.
add_executable(what_if_accuracy what_if_accuracy.cpp)
target_link_libraries(what_if_accuracy PRIVATE scalescope_scenarios scalescope_cpu scalescope_import scalescope_testing)
set_target_properties(what_if_accuracy PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
add_dependencies(benchmarks what_if_accuracy)
