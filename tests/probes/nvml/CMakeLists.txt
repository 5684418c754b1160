scalescope_test(nvml SOURCES sampler_test.cpp LINK scalescope_nvml standin_nvml LABEL standin)
