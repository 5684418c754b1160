scalescope_library(planted_jobs SOURCES diagnose.cpp planted_jobs.cpp PUBLIC scalescope_scenarios)

# It takes arguments and prints Markdown, so `./dev bench` builds it but does not run it.
add_executable(confusion_matrix confusion_matrix.cpp)
target_link_libraries(confusion_matrix PRIVATE scalescope_planted_jobs)
set_target_properties(confusion_matrix PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
add_dependencies(benchmarks confusion_matrix)

scalescope_test(diagnosis SOURCES answer_test.cpp planted_test.cpp LINK scalescope_planted_jobs)
