scalescope_test(cupti
  SOURCES checks_test.cpp decoder_test.cpp probe_test.cpp
  LINK scalescope_cupti scalescope_cupti_session scalescope_cupti_records scalescope_sketch standin_cupti
  LABEL standin)
target_compile_definitions(cupti_test PRIVATE SCALESCOPE_CUPTI_LIBRARY="${SCALESCOPE_CUPTI_LIBRARY}"
                           SCALESCOPE_CRASHING_CUPTI="$<TARGET_FILE:crashing_cupti>")

# The stand-in's folder plays a system that has another CUPTI on its library path.
add_executable(engine_library_program engine_library_program.cpp)
target_link_libraries(engine_library_program PRIVATE scalescope_cupti_session)
add_dependencies(cupti_test crashing_cupti engine_library_program)
add_test(NAME CuptiLibrary.TheEngineTakesTheBuildsOwnBeforeTheSystems
         COMMAND sh -c [[test "$(LD_LIBRARY_PATH=$1 "$2")" = "$3"]] sh $<TARGET_FILE_DIR:standin_cupti>
                 $<TARGET_FILE:engine_library_program> ${SCALESCOPE_CUPTI_LIBRARY})
set_tests_properties(CuptiLibrary.TheEngineTakesTheBuildsOwnBeforeTheSystems PROPERTIES LABELS standin)
