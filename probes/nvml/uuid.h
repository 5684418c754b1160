#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace scalescope::nvml {

/// CUDA's 16 bytes as NVML and nvidia-smi write them: "GPU-01234567-89ab-cdef-0123-456789abcdef".
inline std::string format_uuid(std::span<const char, 16> bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text = "GPU";
  for (size_t index = 0; index < bytes.size(); ++index) {
    if (index == 0 || index == 4 || index == 6 || index == 8 || index == 10) text += '-';
    const auto byte = static_cast<unsigned char>(bytes[index]);
    text += {digits[byte / 16], digits[byte % 16]};
  }
  return text;
}

}  // namespace scalescope::nvml
