add_subdirectory(kernels)
add_subdirectory(executor)
add_subdirectory(cpu)
add_subdirectory(sim)
