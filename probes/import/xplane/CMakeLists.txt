# Debian's protobuf has no CMake package of its own.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()

# libprotobuf can bring some fifty libraries of Abseil along, so it is loaded only for a file that needs it.
add_library(scalescope_protobuf MODULE protobuf_module.cpp)
target_include_directories(scalescope_protobuf PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(scalescope_protobuf PRIVATE protobuf::libprotobuf-lite)
set_target_properties(scalescope_protobuf PROPERTIES PREFIX "" OUTPUT_NAME protobuf
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/scalescope)

scalescope_library(import_xplane
  SOURCES message_file.cpp xplane.cpp
  PUBLIC scalescope_import
  PRIVATE scalescope_import_staging scalescope_import_tensorflow ${CMAKE_DL_LIBS})
target_compile_definitions(scalescope_import_xplane PRIVATE
  SCALESCOPE_BUILT_PROTOBUF_MODULE="$<TARGET_FILE:scalescope_protobuf>")
add_dependencies(scalescope_import_xplane scalescope_protobuf)
