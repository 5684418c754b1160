#include "probes/cupti/probe.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "probes/cupti/session.h"

namespace scalescope::cupti {

struct BoundTracks {
  std::map<std::pair<int32_t, uint32_t>, TrackId> by_stream;  // By GPU and CUPTI's number of the stream.
  std::map<TrackId, int> devices;
};

namespace {

/// An external id is a label above the caller's correlation.
constexpr int label_shift = 32;

/// Turns work, in the order in which it began, into slices.
class Labeller {
 public:
  Labeller(const std::vector<Label>& labels, const BoundTracks& tracks, TraceBuilder& trace)
      : labels_(labels), tracks_(tracks), trace_(trace) {}

  void add(const Work& work, uint64_t external_id) {
    const Label& label = labels_.at(external_id >> label_shift);
    if (work.kind == SliceKind::collective && !label.collectives.empty()) {
      const Label& node = label.collectives[graph_collectives_[external_id]++ % label.collectives.size()];
      return append(work, external_id, node, node.stream);
    }
    const auto bound = tracks_.by_stream.find({work.device, work.stream.stream});
    const TrackId track = bound == tracks_.by_stream.end() ? label.stream : bound->second;
    if (describes(label, work)) {
      const auto [whole, first] = wholes_.try_emplace({external_id, track}, slices_.size());
      if (!first) {
        int64_t& end_ns = slices_[whole->second].first.end_ns;
        end_ns = std::max(end_ns, work.end_ns);
        return;
      }
    }
    append(work, external_id, label, track);
  }

  void finish() {
    for (const auto& [slice, detail] : slices_) trace_.add_slice(slice, detail);
  }

 private:
  static bool describes(const Label& label, const Work& work) {
    return label.detail &&
           (label.collective || work.kind == SliceKind::collective || work.kind == SliceKind::copy);
  }

  int device_of(TrackId track) const {
    const auto bound = tracks_.devices.find(track);
    return bound == tracks_.devices.end() ? -1 : bound->second;
  }

  void append(const Work& work, uint64_t external_id, const Label& label, TrackId track) {
    SliceDetail detail = describes(label, work) ? *label.detail : work.detail;
    if (label.collective && detail.sequence < 0) detail.sequence = sequences_[device_of(track)]++;
    slices_.emplace_back(SliceRecord{.track = track,
                                     .kind = label.collective ? SliceKind::collective : work.kind,
                                     .name = trace_.intern(label.name.empty() ? work.name : label.name),
                                     .start_ns = work.start_ns,
                                     .end_ns = work.end_ns,
                                     .correlation = static_cast<uint32_t>(external_id),
                                     .blocks = work.blocks},
                         detail);
  }

  const std::vector<Label>& labels_;
  const BoundTracks& tracks_;
  TraceBuilder& trace_;
  std::vector<std::pair<SliceRecord, SliceDetail>> slices_;
  std::map<std::pair<uint64_t, TrackId>, size_t> wholes_;   // Into slices_.
  std::unordered_map<uint64_t, size_t> graph_collectives_;  // How many each launch has had so far.
  std::unordered_map<int, int64_t> sequences_;              // By device.
};

}  // namespace

struct Probe::State {
  Session session;
  std::vector<Label> labels;
  BoundTracks tracks;
};

Probe::Probe() : state_(std::make_unique<State>()) {
  state_->session.enable(Records::external_ids);
  state_->session.enable(Records::work);
}

Probe::~Probe() = default;

void Probe::bind_stream(int gpu, void* stream, TrackId track, int device) {
  const Library& library = state_->session.library();
  uint32_t id = 0;
  library.check(library.get_stream_id(nullptr, static_cast<CUstream>(stream), 0, &id), "cuptiGetStreamIdEx");
  state_->tracks.by_stream[{gpu, id}] = track;
  state_->tracks.devices[track] = device;
}

LabelId Probe::add_label(Label label) {
  state_->labels.push_back(std::move(label));
  return static_cast<LabelId>(state_->labels.size() - 1);
}

Probe::Attribution::Attribution(const Probe* probe, LabelId label, uint32_t correlation) noexcept
    : probe_(correlation == 0 ? nullptr : probe) {
  if (probe_ == nullptr) return;
  probe_->state_->session.library().push_external_id(external_kind,
                                                     uint64_t{label} << label_shift | correlation);
}

Probe::Attribution::~Attribution() {
  uint64_t popped = 0;
  if (probe_ != nullptr) probe_->state_->session.library().pop_external_id(external_kind, &popped);
}

void Probe::stop(TraceBuilder& trace) {
  Batch batch = state_->session.finish({});
  trace.note(Defect::dropped_records, batch.lost);
  const std::unordered_map<uint32_t, uint64_t> external_ids(batch.external_ids.begin(),
                                                            batch.external_ids.end());
  std::ranges::stable_sort(batch.work, {}, &Work::start_ns);
  Labeller labeller(state_->labels, state_->tracks, trace);
  for (const Work& work : batch.work) {
    auto external = external_ids.find(work.correlation);
    if (external == external_ids.end() && work.runtime_correlation != 0)
      external = external_ids.find(work.runtime_correlation);
    if (external != external_ids.end()) labeller.add(work, external->second);
  }
  labeller.finish();
}

}  // namespace scalescope::cupti
