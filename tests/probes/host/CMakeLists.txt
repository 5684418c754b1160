scalescope_test(host_probe LABEL sanitized SOURCES host_probe_test.cpp LINK scalescope_host_probe Threads::Threads)
