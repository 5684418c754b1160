# cmake -DLIBRARY=FILE -P remove_rpath.cmake
file(RPATH_REMOVE FILE ${LIBRARY})
