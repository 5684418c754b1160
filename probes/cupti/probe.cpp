#include "probes/cupti/probe.h"

#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "probes/cupti/session.h"

namespace scalescope::cupti {
namespace {

/// An external id is a label above the caller's correlation.
constexpr int label_shift = 32;

}  // namespace

struct Probe::State {
  void add(const Work& work, uint64_t external_id, TraceBuilder& trace) const {
    const Label& label = labels.at(external_id >> label_shift);
    const auto bound = tracks.find({work.device, work.stream.stream});
    const SliceKind kind = label.collective ? SliceKind::collective : work.kind;
    const bool described = label.detail && (kind == SliceKind::collective || kind == SliceKind::copy);
    trace.add_slice({.track = bound == tracks.end() ? label.stream : bound->second,
                     .kind = kind,
                     .name = trace.intern(label.name.empty() ? work.name : label.name),
                     .start_ns = work.start_ns,
                     .end_ns = work.end_ns,
                     .correlation = static_cast<uint32_t>(external_id),
                     .blocks = work.blocks},
                    described ? *label.detail : work.detail);
  }

  Session session;
  std::vector<Label> labels;
  std::map<std::pair<int32_t, uint32_t>, TrackId> tracks;  // By GPU and CUPTI's number of the stream.
};

Probe::Probe() : state_(std::make_unique<State>()) {
  state_->session.enable(Records::external_ids);
  state_->session.enable(Records::work);
}

Probe::~Probe() = default;

void Probe::bind_stream(int gpu, void* stream, TrackId track) {
  const Library& library = state_->session.library();
  uint32_t id = 0;
  library.check(library.get_stream_id(nullptr, static_cast<CUstream>(stream), 0, &id), "cuptiGetStreamIdEx");
  state_->tracks[{gpu, id}] = track;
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
  const Batch batch = state_->session.finish({});
  trace.note(Defect::dropped_records, batch.lost);
  const std::unordered_map<uint32_t, uint64_t> external_ids(batch.external_ids.begin(),
                                                            batch.external_ids.end());
  for (const Work& work : batch.work) {
    auto external = external_ids.find(work.correlation);
    if (external == external_ids.end() && work.runtime_correlation != 0)
      external = external_ids.find(work.runtime_correlation);
    if (external != external_ids.end()) state_->add(work, external->second, trace);
  }
}

}  // namespace scalescope::cupti
