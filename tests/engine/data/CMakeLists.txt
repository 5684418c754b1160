scalescope_test(loading
  SOURCES cifar_test.cpp evaluation_test.cpp images_test.cpp loader_test.cpp schedule_test.cpp
  LINK scalescope_checker scalescope_cpu scalescope_sim scalescope_training
  LABEL sanitized)
