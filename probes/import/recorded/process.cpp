#include "probes/import/recorded/process.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "support/text.h"

namespace scalescope {
namespace {

/// Such as "step", "train_step 12", "Iteration #3" and "ProfilerStep#7".
bool names_a_step(std::string_view name) {
  constexpr std::array<std::string_view, 6> words{"step",      "trainstep", "trainingstep",
                                                  "iteration", "iter",      "profilerstep"};
  constexpr size_t longest = 40;
  if (name.size() > longest) return false;
  std::string word = to_lower(name.substr(0, name.find_last_not_of("0123456789 #:=_-") + 1));
  std::erase_if(word, [](char letter) { return letter == ' ' || letter == '_'; });
  return std::ranges::count(words, word) > 0;
}

/// The range of NCCL around the launch of this work that knows a message, or no_id.
SliceId issuing_range(const Trace& trace, SliceId work) {
  SliceId slice = trace.launch(work);
  while (slice != no_id && trace.detail(slice).bytes < 0) slice = trace.parent(slice);
  return slice;
}

}  // namespace

RecordedProcess::RecordedProcess(Trace trace) : trace_(std::move(trace)) {
  int64_t last_launch_ns = -max_time_ns;
  for (SliceId slice = 0; slice < trace_.slice_count(); ++slice) {
    start_ns_ = std::min(start_ns_, trace_.start_ns(slice));
    end_ns_ = std::max(end_ns_, trace_.end_ns(slice));
    has_step_marks_ = has_step_marks_ || trace_.kind(slice) >= SliceKind::step;
    if (!is_device_work(trace_.kind(slice))) continue;
    ++work_[trace_.track(slice).device];
    const SliceId launch = trace_.launch(slice);
    if (launch != no_id) last_launch_ns = std::max(last_launch_ns, trace_.start_ns(launch));
  }
  // Host slices reach the file sooner than device work does, so in a killed process the last steps look idle.
  if (trace_.defects()[static_cast<size_t>(Defect::truncated_file)] > 0 && last_launch_ns > -max_time_ns)
    complete_until_ns_ = last_launch_ns;
  for (SliceId slice = 0; slice < trace_.slice_count(); ++slice)
    steps_ += kind_of(slice) == SliceKind::step ? 1 : 0;
}

std::string RecordedProcess::gpu_key(int32_t device) const {
  const auto found = std::ranges::find(trace_.devices(), device, &Device::index);
  return found->uuid.empty() ? fmt::format("{} {}", host().origin, device) : found->uuid;
}

/// Where Python marked no steps, the program's own NVTX ranges may.
SliceKind RecordedProcess::kind_of(SliceId slice) const {
  const SliceKind kind = trace_.kind(slice);
  const bool step = kind == SliceKind::step ||
                    (kind == SliceKind::range && !has_step_marks_ && names_a_step(trace_.name(slice)));
  if (!step) return kind;
  return trace_.end_ns(slice) > complete_until_ns_ ? SliceKind::range : SliceKind::step;
}

/// The kernels of one range share its bytes: a group launches one for each GPU that it drives.
std::map<SliceId, SliceDetail> RecordedProcess::describe_collectives() const {
  std::map<SliceId, std::vector<SliceId>> kernels_by_range;
  std::set<int32_t> devices;
  for (SliceId slice = 0; slice < trace_.slice_count(); ++slice) {
    if (trace_.kind(slice) != SliceKind::collective) continue;
    devices.insert(trace_.track(slice).device);
    if (const SliceId range = issuing_range(trace_, slice); range != no_id)
      kernels_by_range[range].push_back(slice);
  }
  std::map<SliceId, SliceDetail> details;
  for (const auto& [range, kernels] : kernels_by_range) {
    SliceDetail detail = trace_.detail(range);
    detail.bytes /= std::ssize(kernels);
    if (devices.size() > 1) detail.sequence = -1;  // The process counted the calls of all its GPUs together.
    for (const SliceId kernel : kernels) details[kernel] = detail;
  }
  return details;
}

void RecordedProcess::copy_to(TraceBuilder& run, const Rank& rank) const {
  run.add_rank(rank);
  for (size_t defect = 0; defect < defect_count; ++defect)
    run.note(static_cast<Defect>(defect), trace_.defects()[defect]);
  for (Device device : trace_.devices()) {
    device.rank = rank.rank;
    if (work_.contains(device.index)) run.add_device(std::move(device));
  }
  std::vector<NameId> names;
  for (const std::string& name : trace_.names()) names.push_back(run.intern(name));

  const std::map<SliceId, SliceDetail> collectives = describe_collectives();
  std::vector<SliceId> copies(trace_.slice_count(), no_id);
  for (TrackId id = 0; id < trace_.tracks().size(); ++id) {
    Track track = trace_.tracks()[id];
    if (trace_.slices_of(id).empty() || (track.kind == TrackKind::stream && !work_.contains(track.device)))
      continue;
    track.rank = rank.rank;
    const TrackId copied_track = run.add_track(std::move(track));
    for (const SliceId slice : trace_.slices_of(id)) {
      const auto collective = collectives.find(slice);
      SliceDetail detail = collective == collectives.end() ? trace_.detail(slice) : collective->second;
      if (detail.group != no_id) detail.group = names[detail.group];
      copies[slice] = run.add_slice(
          {copied_track, kind_of(slice), names[trace_.name_id(slice)],
           trace_.start_ns(slice) - host().clock_offset_ns, trace_.end_ns(slice) - host().clock_offset_ns,
           trace_.correlation(slice), trace_.blocks(slice)},
          detail);
    }
  }
  for (const Edge& edge : trace_.edges()) run.add_edge({copies[edge.from], copies[edge.to], edge.kind});
}

}  // namespace scalescope
