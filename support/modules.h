#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace scalescope {

/// Where a part that is loaded at run time lies: in lib/scalescope/ beside the program's bin/, in a build
/// and in an installed tree alike. Throws RunError if the program cannot find itself.
std::filesystem::path module_path(std::string_view file);

/// Whether this build or installation has that part.
bool has_module(std::string_view file);

/// A build has one `cuda` back end, cuda.so. The pip package has one for each major version of CUDA instead,
/// which come here with the newest first.
std::vector<int> packaged_cuda_majors();
std::string packaged_cuda_module(int major);

}  // namespace scalescope
