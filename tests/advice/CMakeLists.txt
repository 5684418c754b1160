scalescope_library(advice_samples SOURCES advice_samples.cpp PUBLIC scalescope_timeline)
target_compile_options(scalescope_advice_samples PRIVATE -O0)
scalescope_test(advice
  SOURCES ../reports/schema_check.cpp advice_test.cpp parallelism_test.cpp schedule_test.cpp
  LINK scalescope_advice_samples)
scalescope_test(advised_options SOURCES advised_options_test.cpp LINK scalescope_advice_samples scalescope_scenarios)
scalescope_test(schedule_flags SOURCES schedule_flags_test.cpp LINK scalescope_cli scalescope_timeline)
target_compile_definitions(schedule_flags_test PRIVATE SCALESCOPE_PROGRAM="$<TARGET_FILE:scalescope>")
add_dependencies(schedule_flags_test scalescope)
