#include "engine/doctor/pcie.h"

#include <cmath>
#include <fstream>
#include <string>

namespace scalescope::engine::doctor {
namespace {

/// The files hold "16" and "16.0 GT/s PCIe"; with no link, "0" or "255" and "Unknown".
std::optional<PcieLink> read_link(const std::filesystem::path& folder, const std::string& which) {
  PcieLink link;
  std::ifstream(folder / (which + "_link_width")) >> link.lanes;
  std::ifstream(folder / (which + "_link_speed")) >> link.gigatransfers;
  if (link.lanes < 1 || link.lanes > 32 || link.gigatransfers <= 0) return std::nullopt;
  return link;
}

}  // namespace

int PcieLink::generation() const {
  // 2.5, 5, 8, 16, 32 and 64 GT/s: all but the second step double the rate.
  return static_cast<int>(gigatransfers < 8 ? std::lround(gigatransfers / 2.5)
                                            : std::lround(std::log2(gigatransfers)));
}

double PcieLink::bytes_per_s() const {
  const double coding = generation() < 3 ? 8.0 / 10 : 128.0 / 130;
  return lanes * gigatransfers * 1e9 * coding / 8;
}

std::optional<PcieState> read_pcie_state(const std::filesystem::path& device_folder) {
  const auto now = read_link(device_folder, "current");
  const auto most = read_link(device_folder, "max");
  if (!now || !most) return std::nullopt;
  return PcieState{*now, *most};
}

}  // namespace scalescope::engine::doctor
