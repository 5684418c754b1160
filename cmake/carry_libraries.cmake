# Run by `cmake --install`, with `program`, `modules` and `egl_library` as they are in the build. Copies the
# shared libraries that they need and that are not the system's, and makes the installed files look only there.
cmake_policy(VERSION 3.25)
if(POLICY CMP0207)
  cmake_policy(SET CMP0207 NEW)
endif()

set(home "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
set(folder "${CMAKE_INSTALL_PREFIX}/lib/scalescope/libraries")
set(system_library "^(/usr)?/lib(64)?/")

# The wheel takes OpenGL from the system, and has no software renderer.
set(left_out "${system_library}")
set(loaded_by_name libSDL3.so.0 libEGL_mesa.so.0)
if(DEFINED ENV{SCALESCOPE_SYSTEM_OPENGL})
  list(APPEND left_out "/lib(E?GL|GLX|OpenGL|GLdispatch)[.]so")
  list(REMOVE_ITEM loaded_by_name libEGL_mesa.so.0)
endif()

# Two libraries are loaded by name. Mesa's driver draws screenshots where there is no GPU and no display.
# Conda's ImGui links an SDL2 that aborts unless it finds SDL3.
set(by_name "")
if(egl_library AND NOT egl_library MATCHES "${system_library}")
  cmake_path(GET egl_library PARENT_PATH neighbours)
  list(TRANSFORM loaded_by_name PREPEND "${neighbours}/")
  file(GLOB by_name ${loaded_by_name})
  if(by_name MATCHES libEGL_mesa)
    file(INSTALL "${neighbours}/../share/glvnd/egl_vendor.d" DESTINATION "${folder}/../share/glvnd")
  endif()
endif()

set(CMAKE_GET_RUNTIME_DEPENDENCIES_PLATFORM linux+elf)
set(CMAKE_GET_RUNTIME_DEPENDENCIES_TOOL objdump)
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${program}" MODULES ${modules} ${by_name}
     RESOLVED_DEPENDENCIES_VAR libraries CONFLICTING_DEPENDENCIES_PREFIX twice
     POST_EXCLUDE_REGEXES ${left_out})
foreach(name IN LISTS twice_FILENAMES)  # One file, reached along two search paths.
  list(GET twice_${name} 0 library)
  list(APPEND libraries "${library}")
endforeach()
foreach(library IN LISTS libraries by_name)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH "${library}" library)
  file(INSTALL "${library}" DESTINATION "${folder}" RENAME "${name}" USE_SOURCE_PERMISSIONS MESSAGE_NEVER)
endforeach()

# Conda's compiler adds its own folder to every search path, and CMake leaves that in.
file(RPATH_SET FILE "${home}/bin/scalescope" NEW_RPATH "$ORIGIN/../lib/scalescope/libraries")
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(RPATH_SET FILE "${home}/lib/scalescope/${name}" NEW_RPATH "$ORIGIN/libraries")
endforeach()
