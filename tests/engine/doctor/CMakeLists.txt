scalescope_test(doctor SOURCES checkup_test.cpp findings_test.cpp LINK scalescope_doctor scalescope_cpu)
