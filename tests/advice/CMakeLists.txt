scalescope_library(advice_samples SOURCES advice_samples.cpp PUBLIC scalescope_timeline)
target_compile_options(scalescope_advice_samples PRIVATE -O0)
scalescope_test(advice
  SOURCES ../reports/schema_check.cpp advice_test.cpp parallelism_test.cpp schedule_test.cpp
  LINK scalescope_advice_samples)
