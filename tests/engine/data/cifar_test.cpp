#include <string>
#include <vector>

#include "engine/data/dataset.h"
#include "tests/common/files.h"
#include "tests/engine/jobs.h"

namespace scalescope::engine {
namespace {

using testing::HasSubstr;

class CifarFiles : public testing::Test {
 protected:
  /// Black, but for the green of row 1, column 2.
  static std::string record(char label) {
    std::string bytes(3073, '\0');
    bytes[0] = label;
    bytes[1 + 1024 + 32 + 2] = '\xFF';
    return bytes;
  }
  std::unique_ptr<Dataset> read(Split split = Split::train, const Variables& sizes = {}) const {
    const Model model = model_from(R"({"variables": {"side": 32, "classes": 10}, "loss": "softmax",
      "inputs": [{"shape": ["$side", "$side", 3]}], "layers": [{"type": "dense", "units": "$classes"}]})",
                                   sizes);
    return read_data(model, folder.path(), split);
  }
  std::vector<int32_t> labels(Split split) const {
    const auto data = read(split);
    std::vector<int32_t> all(static_cast<size_t>(data->size()));
    for (int64_t sample = 0; sample < data->size(); ++sample) data->read_labels(sample, all.data() + sample);
    return all;
  }
  std::string error(Split split = Split::train, const Variables& sizes = {}) const {
    return test::input_error_of([&] { read(split, sizes); });
  }

  const test::TempFolder folder;
};

TEST_F(CifarFiles, JoinsTheBatchesAndInterleavesThePlanes) {
  folder.write("cifar-10-batches-bin/data_batch_2.bin", record(9));
  folder.write("cifar-10-batches-bin/data_batch_1.bin", record(3) + record(0));
  folder.write("cifar-10-batches-bin/data_batch_1 (copy).bin", record(3));
  folder.write("cifar-10-batches-bin/._data_batch_1.bin", "a resource fork");
  folder.write("cifar-10-batches-bin/test_batch.bin", record(5));
  EXPECT_THAT(labels(Split::train), testing::ElementsAre(3, 0, 9));
  EXPECT_THAT(labels(Split::test), testing::ElementsAre(5));

  std::vector<float> pixels(3072);
  std::vector<float> expected(3072, -1);
  expected[(32 + 2) * 3 + 1] = 1;
  read()->read_input(2, 0, pixels.data());
  EXPECT_THAT(pixels, testing::Pointwise(testing::FloatEq(), expected));
}

TEST_F(CifarFiles, NamesWhatIsWrong) {
  EXPECT_THAT(error(), HasSubstr("CIFAR-10's binary files"));
  folder.write("data_batch_1", "\x80\x02}");
  EXPECT_THAT(error(), HasSubstr("Python or Matlab version"));
  folder.write("data_batch_1.bin", "");
  EXPECT_THAT(error(), HasSubstr("data_batch_1.bin': is empty"));
  folder.write("data_batch_1.bin", record(1) + record(2).substr(0, 100));
  EXPECT_THAT(error(), HasSubstr("record 2 has 100 of its 3073 bytes"));
  folder.write("data_batch_1.bin", "<html>");
  EXPECT_THAT(error(), HasSubstr("not CIFAR-10's binary format: record 1 starts with 60"));
  folder.write("data_batch_1.bin", record(7));
  EXPECT_THAT(error(Split::test), HasSubstr("has no test_batch.bin"));
  EXPECT_THAT(error(Split::train, {{"side", 28}}), HasSubstr("32 x 32 x 3 but 'model' takes 28 x 28 x 3"));
  EXPECT_THAT(error(Split::train, {{"classes", 4}}), HasSubstr("labels up to 7"));
}

}  // namespace
}  // namespace scalescope::engine
