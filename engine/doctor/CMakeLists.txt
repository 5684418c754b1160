scalescope_library(doctor
  SOURCES all_reduce_fit.cpp checkup.cpp describe.cpp experiment.cpp hand_edits.cpp pcie.cpp profile.cpp warnings.cpp
  PUBLIC scalescope_plan
  PRIVATE scalescope_checker scalescope_host_probe scalescope_training)
add_subdirectory(links)
