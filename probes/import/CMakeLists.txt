scalescope_library(import
  SOURCES folder.cpp formats.cpp import.cpp ranks.cpp separate_jobs.cpp
          chrome/chrome.cpp recorded/process.cpp recorded/processes.cpp recorded/steps.cpp
          stream/bracket_scanner.cpp stream/input_stream.cpp stream/json_stream.cpp stream/json_text.cpp
          stream/utf16.cpp
          pytorch/event.cpp pytorch/names.cpp pytorch/properties.cpp pytorch/pytorch.cpp
          pytorch/synchronization.cpp pytorch/timeline.cpp
  PUBLIC scalescope_trace
  PRIVATE scalescope_nccl_bytes simdjson::simdjson external::isal external::zstd Threads::Threads)
# Parsing is many small functions, which -O2 leaves as calls.
target_compile_options(scalescope_import PRIVATE $<$<CONFIG:Release>:-O3>)

add_subdirectory(nccl_tests)
add_subdirectory(smi)
target_sources(scalescope_import PRIVATE gpu_text.cpp)
set_source_files_properties(gpu_text.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(scalescope_import PUBLIC scalescope_nccl_tests PRIVATE scalescope_smi)

# These use the streams above, and formats.cpp uses them.
foreach(part staging nsight tensorflow xplane)
  add_subdirectory(${part})
  target_link_libraries(scalescope_import PRIVATE scalescope_import_${part})
endforeach()
set_target_properties(scalescope_import PROPERTIES LINK_INTERFACE_MULTIPLICITY 3)
