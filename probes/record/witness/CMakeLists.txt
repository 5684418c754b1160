target_sources(scalescope_record PRIVATE witness.cpp)

add_executable(scalescope_witness main.cpp)
target_include_directories(scalescope_witness PRIVATE ${PROJECT_SOURCE_DIR})
# It uses only the C library, so an installed tree has nothing to carry for it.
target_link_options(scalescope_witness PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(scalescope_witness PROPERTIES OUTPUT_NAME signal-witness
                      RUNTIME_OUTPUT_DIRECTORY ${SCALESCOPE_PLUGIN_DIR} SKIP_BUILD_RPATH ON)
add_custom_command(TARGET scalescope_witness POST_BUILD VERBATIM
  COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:scalescope_witness>
          -P ${PROJECT_SOURCE_DIR}/cmake/remove_rpath.cmake)
