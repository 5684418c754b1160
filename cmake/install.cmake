# `cmake --install` makes a tree that can be moved. docs/reference/installing.md describes it.
#
# The program finds its modules from its own path, so the folders are fixed rather than GNUInstallDirs'.

set(private_folder lib/scalescope)
set(share_folder share/scalescope)

install(TARGETS scalescope RUNTIME DESTINATION bin)
install(TARGETS scalescope_injected scalescope_python_path LIBRARY DESTINATION ${private_folder})
install(TARGETS scalescope_witness RUNTIME DESTINATION ${private_folder})
install(DIRECTORY ${SCALESCOPE_PLUGIN_DIR}/python DESTINATION ${private_folder} PATTERN __pycache__ EXCLUDE)
# CMake rewrites a search path in place, so it must leave room for the one that carry_libraries.cmake sets.
set_target_properties(scalescope PROPERTIES INSTALL_RPATH "$ORIGIN/../${private_folder}/libraries")

# These modules' libraries are carried along. Those of MPI and CUDA belong to the site, with its launcher
# and its driver.
set(carrying_modules "")
foreach(module scalescope_viewer scalescope_mpi cuda_plugin)
  if(NOT TARGET ${module})
    continue()
  endif()
  install(TARGETS ${module} LIBRARY DESTINATION ${private_folder})
  if(module MATCHES "mpi|cuda")
    set_target_properties(${module} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  else()
    list(APPEND carrying_modules $<TARGET_FILE:${module}>)
    set_target_properties(${module} PROPERTIES INSTALL_RPATH "$ORIGIN/libraries")
  endif()
endforeach()

install(CODE "
  set(program [[$<TARGET_FILE:scalescope>]])
  set(modules [[${carrying_modules}]])
  set(egl_library [[$<$<TARGET_EXISTS:scalescope_viewer>:${EGL_LIBRARY}>]])
  set(CMAKE_OBJDUMP [[${CMAKE_OBJDUMP}]])")
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/carry_libraries.cmake)

# The program has all of these compiled in. The copies are to read, and to start one's own from.
install(DIRECTORY scenarios/cases/ DESTINATION ${share_folder}/scenarios)
install(DIRECTORY scenarios/models scenarios/hardware schema DESTINATION ${share_folder})
if(TARGET scalescope_viewer)
  foreach(font ${REGULAR_FONT} ${BOLD_FONT} ${FALLBACK_FONT})
    file(REAL_PATH ${font} font)
    install(FILES ${font} DESTINATION ${share_folder}/fonts)
  endforeach()
endif()

install(FILES README.md DESTINATION share/doc/scalescope)
install(DIRECTORY docs DESTINATION share/doc/scalescope)
install(FILES cli/shells/scalescope.bash DESTINATION share/bash-completion/completions RENAME scalescope)
install(FILES cli/shells/scalescope.zsh DESTINATION share/zsh/site-functions RENAME _scalescope)
