add_subdirectory(kernels)
add_subdirectory(executor)
add_subdirectory(cpu)
