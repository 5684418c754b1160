#include "engine/backends/cuda/nvidia_wheels.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <iostream>

#include "tests/common/files.h"
#include "tests/common/variable.h"

namespace scalescope::engine::cuda {
namespace {

using testing::ElementsAre;

TEST(NvidiaWheels, AreToldApartByTheirLayout) {
  const test::TempFolder folder;
  folder.write("old/cublas/lib/libcublas.so.12", "");
  folder.write("new/cu13/lib/libcublas.so.13", "");
  const test::Variable named("SCALESCOPE_NVIDIA_WHEELS",
                             (folder.path() / "old").native() + "::" + (folder.path() / "new").native());
  const std::vector<std::filesystem::path> folders = wheel_folders();
  ASSERT_THAT(folders, ElementsAre(folder.path() / "old", folder.path() / "new"));
  EXPECT_TRUE(has_wheels_for(12, folders));
  EXPECT_TRUE(has_wheels_for(13, folders));
  EXPECT_FALSE(has_wheels_for(13, std::span(folders).first(1)));
  EXPECT_THAT(test::input_error_of([&] { load_nvidia_libraries(12, folders); }),
              testing::HasSubstr("the wheel nvidia-cublas-cu12 is installed, and does not load: "));
}

/// No machine has CUDA 3. It is in a child, since the system's cuDNN and NCCL may load.
TEST(NvidiaWheels, ThoseThatAreMissingAreNamed) {
  const auto ask = [] {
    const std::vector<std::string> missing = load_nvidia_libraries(3, {});
    std::cerr << missing.at(0) << " " << missing.at(1);
    _exit(0);
  };
  EXPECT_EXIT(ask(), testing::ExitedWithCode(0), "^nvidia-cublas-cu3 nvidia-cuda-cupti-cu3$");
}

}  // namespace
}  // namespace scalescope::engine::cuda
