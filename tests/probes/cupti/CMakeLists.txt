scalescope_test(cupti
  SOURCES decoder_test.cpp probe_test.cpp
  LINK scalescope_cupti scalescope_cupti_session scalescope_cupti_records standin_cupti
  LABEL standin)
target_compile_definitions(cupti_test PRIVATE SCALESCOPE_CUPTI_LIBRARY="${SCALESCOPE_CUPTI_LIBRARY}")
