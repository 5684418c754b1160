#pragma once

// A machine as a cost model sees it. docs/reference/simulation.md describes the file and each figure.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/json/json_file.h"

namespace scalescope {

/// A figure's name in a file is its name here. Units are decimal: `gbs` is 1e9 bytes a second, in one
/// direction. Rates are those that large work reaches, not a data sheet's peak. A figure that starts
/// at 0 here is required, unless its comment gives 0 a meaning.
struct Hardware {
  std::string name;
  std::string description;
  std::string device;  // Such as "GTX 1080".

  double devices_per_node = 0;  // With a network, further devices are on further nodes of the same kind.
  double multiprocessors = 1;
  double memory_gb = 0;
  /// The rate of one device in convolutions and matrix products, at its usual precision. That is TF32 where
  /// fp32_tflops gives the rate without it. With fp32_tflops at 0, it is fp32.
  double matrix_tflops = 0;
  double fp32_tflops = 0;
  /// The rate of large matrix products in bf16. 0: the device has no bf16.
  double bf16_tflops = 0;
  /// The rate of fused attention in bf16, counting only the pairs that a causal mask leaves. 0: not known,
  /// and taken to be 40% of bf16_tflops.
  double attention_tflops = 0;
  double peak_tflops = 0;  // The data sheet's dense rate in 16 bits, which MFU is a share of. 0: not known.
  double memory_gbs = 0;   // Of one device alone, reads plus writes.
  /// The bandwidth of all devices of a node together, where they share one memory bus. 0: each has its own.
  double shared_memory_gbs = 0;
  /// 0.1: kernels take 10% longer when all devices of a node work than when one does, as under a limit
  /// on power or cooling.
  double shared_slowdown = 0;

  /// The kernels of device `slow_device` take this many times as long, as when it alone is throttled.
  double slow_device_factor = 1;
  double slow_device = 0;

  double allocation_us = 100;    // What allocating or freeing a device's buffer takes of the host thread.
  double kernel_us = 1.5;        // What an empty kernel takes of its stream, in a queue of them.
  double issue_us = 4;           // What one call takes of the host thread.
  double launch_latency_us = 3;  // From the end of the call to the start of the work on an idle device.

  /// What a framework in eager mode adds, under host=python: to each operator or collective that it issues,
  /// and to each step for each tensor of parameters.
  double python_op_us = 62.5;
  double python_tensor_us = 28;
  /// How many times the bytes of our fused kernels its element-wise operators and norms move, and its loss.
  double eager_traffic = 1.47;
  double eager_loss_traffic = 8.65;
  /// The share of network_gbs that its collectives reach, beside kernels and among ranks that drift.
  double eager_network_share = 0.57;

  /// 1: host threads, copies and collectives run on the devices' own cores, as on the cpu back end.
  double host_shares_devices = 0;
  double host_memory_gbs = 20;  // Of a host task, such as an update, reads plus writes.
  double disk_gbs = 1;          // At which one thread writes a checkpoint through to the disk.
  double host_binning_ns = 20;  // To put one value into a histogram on the host.
  /// What one loader thread takes for a pixel: to decode it from JPEG, to read it while resizing, and to
  /// crop, flip and normalize it into the batch.
  double host_decode_ns = 6;
  double host_resize_ns = 1;
  double host_augment_ns = 8;

  double copy_latency_us = 2;  // What an empty copy takes of its stream.
  double pinned_gbs = 0;
  double pageable_gbs = 0;
  double shared_host_gbs = 0;  // Of all of a node's copies to the host, or from it, together. 0: no limit.
  double peer_gbs = 0;         // 0: no peer access, so a copy between devices goes through the host.

  /// A small all-reduce on n devices of one node takes collective_latency_us + 2 (n - 1) hop_us.
  double collective_latency_us = 7;
  double hop_us = 1.5;
  /// Large messages use a protocol with more latency: each hop takes up to bulk_hop_us longer, and half of
  /// that at a size of bulk_mb.
  double bulk_hop_us = 0;
  double bulk_mb = 1;
  double bus_gbs = 0;  // All-reduce bus bandwidth, as nccl-tests defines it, where nothing below limits it.
  /// The bus bandwidth of gathers and scatters, where switches that add make all-reduces faster. 0: bus_gbs.
  double gather_gbs = 0;
  /// Devices under one switch or in one NVLink island, and the bus bandwidth of a ring that leaves such
  /// a group. 0: a node is one group.
  double group_size = 0;
  double cross_group_gbs = 0;
  double shared_bus_gbs = 0;  // What a host bridge divides among a node's devices in a ring. 0: no limit.
  /// The share of a collective's time for which it keeps the device from its kernels. With 0 overlap is
  /// free, and with 1 it gains nothing.
  double collective_interference = 0.1;

  /// Bus bandwidth of a ring across nodes. 0: no network, so one node is taken to hold any device count.
  double network_gbs = 0;
  double network_hop_us = 5;

  /// 0.25: a link may be 1.25 times faster or slower than stated. It sets the range of a projection.
  double uncertainty = 0.25;

  /// Where each figure comes from, by its name. Figures with no source have their default.
  std::map<std::string, std::string, std::less<>> sources;

  bool operator==(const Hardware&) const = default;
};

std::vector<std::string> hardware_figures();

/// Sets a figure and its source. Throws InputError for an unknown name or a value out of its range.
void set_figure(Hardware& hardware, std::string_view figure, double value, std::string source);

/// Applies "figure=value" from a command line. Throws InputError.
void override_figure(Hardware& hardware, std::string_view assignment);

/// Throws InputError, starting with `origin`, for anything unknown, missing or out of range.
Hardware read_hardware(const Json& document, const std::string& origin);

/// Writes the figures that have a source or differ from their default.
Json to_json(const Hardware& hardware);

/// The same machine with every link, to the host too, `factor` times as fast.
Hardware with_faster_links(Hardware hardware, double factor);

}  // namespace scalescope
