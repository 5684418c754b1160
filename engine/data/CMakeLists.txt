scalescope_library(data
  SOURCES boxes.cpp byte_data.cpp cifar.cpp folder.cpp idx.cpp jpeg.cpp scenes.cpp
          stored_images.cpp synthetic.cpp view.cpp
  PUBLIC scalescope_model
  PRIVATE scalescope_import external::turbojpeg)

# A loader's loops over pixels are timed work, like kernels.
if(NOT SCALESCOPE_SANITIZE)
  target_compile_options(scalescope_data PRIVATE -O3 -fno-math-errno -fno-trapping-math)
endif()
