scalescope_library(viewer_samples SOURCES samples.cpp
  PUBLIC scalescope_viewer_model scalescope_timeline scalescope_testing)
target_compile_options(scalescope_viewer_samples PRIVATE -O0)

scalescope_test(viewer_layout
  SOURCES charts_test.cpp explorer_test.cpp folding_test.cpp rows_test.cpp session_test.cpp viewport_test.cpp
  LINK scalescope_viewer_samples)

if(TARGET scalescope_viewer)
  scalescope_test(viewer SOURCES app_test.cpp command_test.cpp
    LINK scalescope_viewer_samples scalescope_viewer_panels scalescope_cli)
  target_compile_definitions(viewer_test PRIVATE SCALESCOPE_PROGRAM="$<TARGET_FILE:scalescope>")
  add_dependencies(viewer_test scalescope scalescope_viewer)
endif()
