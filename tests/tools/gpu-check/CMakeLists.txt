find_program(SCALESCOPE_PYTHON python3 REQUIRED)

add_test(NAME gpu_check COMMAND ${SCALESCOPE_PYTHON} -B -m unittest discover --pattern *_test.py
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(gpu_check PROPERTIES
                     ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tools/gpu-check LABELS gpu_check TIMEOUT 300)
