scalescope_benchmark(import SOURCES import_bench.cpp LINK scalescope_import_samples)
scalescope_benchmark(host_probe SOURCES host_probe_bench.cpp LINK scalescope_host_probe)
scalescope_benchmark(kernels SOURCES kernels_bench.cpp LINK scalescope_kernels fmt::fmt)
scalescope_benchmark(analysis SOURCES analysis_bench.cpp LINK scalescope_reports)
