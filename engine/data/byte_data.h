#pragma once

// What the readers of data files share.

#include <filesystem>
#include <memory>
#include <vector>

#include "engine/data/dataset.h"

namespace scalescope::engine {

inline constexpr int64_t max_data_file_bytes = 4'000'000'000;

/// Both arrays have a row for each sample. Pixels are scaled to +-1.
std::unique_ptr<Dataset> make_byte_data(std::vector<char> pixels, std::vector<char> labels, int64_t samples);

/// Each throws InputError, naming `file`, if the model does not take such images or labels.
void require_images_fit(const Model& model, const Shape& images, const std::filesystem::path& file);
void require_labels_fit(const Model& model, const std::vector<char>& labels, int64_t samples,
                        const std::filesystem::path& file);

[[noreturn]] void refuse_file(const std::filesystem::path& file, std::string_view problem);

}  // namespace scalescope::engine
