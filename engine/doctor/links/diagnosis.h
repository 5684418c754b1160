#pragma once

// What a paste says about a machine's links, and what to try.

#include <cstdint>
#include <string>
#include <vector>

#include "probes/import/core/paste.h"
#include "support/json/json_file.h"

namespace scalescope::engine::doctor {

enum class LinkVerdict : uint8_t {
  fault,    // Slower than this machine can be.
  limit,    // Slow, but perhaps all that this machine can do.
  unknown,  // The text cannot tell.
  normal,
};

struct LinkFinding {
  std::string name;  // Such as "socket-fallback". docs/reference/monitors-and-logs.md has the list.
  LinkVerdict verdict = LinkVerdict::normal;
  std::string headline;
  std::vector<std::string> details;
  std::vector<std::string> tries;
};

/// Faults first, then limits. `gpus_wait` says that a monitor in the same text shows full use at idle power.
std::vector<LinkFinding> diagnose_links(const Paste& paste, bool gpus_wait = false);

std::string describe_paste(const Paste& paste, const std::vector<LinkFinding>& findings);
/// All of scalescope.links/1 but the tables of nccl-tests.
Json paste_to_json(const Paste& paste, const std::vector<LinkFinding>& findings);

// Each piece's own rules, which also look at the other pieces.

LinkFinding judge_matrix(const LinkMatrix& matrix, const Paste& paste);
LinkFinding judge_peer_access(const PeerAccess& access, const Paste& paste);
std::vector<LinkFinding> judge_transports(const NcclDebugLog& log, const Paste& paste);
LinkFinding judge_rate(const nccl_tests::Benchmark& table, const Paste& paste);

/// The fewest NVLinks between any two GPUs of the paste's matrices; 0 if some pair has none, or there is no
/// matrix.
int fewest_nvlinks(const Paste& paste);
/// Whether GPUs of this name come on a board that joins them all by NVLink, or by AMD's like links.
bool comes_with_nvlink(const std::string& gpu_name);
/// Whether NVIDIA's driver gives GPUs of this name no peer access over PCIe.
bool lacks_peer_access(const std::string& gpu_name);
/// The word of `nvidia-smi topo -m`, such as "NV4" or "SYS".
std::string word_for(GpuLink link);

}  // namespace scalescope::engine::doctor
