add_library(standin_nvml SHARED nvml.cpp)
set_target_properties(standin_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
# Only dlopen uses it.
target_link_options(standin_nvml INTERFACE LINKER:--no-as-needed)
