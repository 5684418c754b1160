scalescope_test(doctor SOURCES checkup_test.cpp findings_test.cpp LINK scalescope_doctor scalescope_cpu)

if(SCALESCOPE_HAVE_CUDA_ENGINE)
  scalescope_test(doctor_standin LABEL standin SOURCES standin_test.cpp LINK scalescope_doctor standin_backend)
endif()
