scalescope_test(without_trace
  SOURCES commands_test.cpp counters_test.cpp estimate_test.cpp nccl_tests_test.cpp smi_test.cpp
          ../reports/schema_check.cpp
  LINK scalescope_cli scalescope_estimate scalescope_links scalescope_reports scalescope_smi)
target_compile_definitions(without_trace_test PRIVATE SCALESCOPE_PROGRAM="$<TARGET_FILE:scalescope>")
add_dependencies(without_trace_test scalescope)
