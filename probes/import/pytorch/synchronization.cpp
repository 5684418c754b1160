#include "probes/import/pytorch/synchronization.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/resources/bulk.h"
#include "support/sorting.h"

namespace scalescope::pytorch {
namespace {

template <class Record>
const Record* with_correlation(const BulkVector<Record>& sorted, uint32_t correlation) {
  const auto found = std::ranges::lower_bound(sorted, correlation, {}, &Record::correlation);
  return found != sorted.end() && found->correlation == correlation ? &*found : nullptr;
}

/// Any stream of the device, or no_id if it ran nothing.
TrackId some_stream_of(int32_t device, const Streams& streams) {
  const auto found = streams.lower_bound({device, 0});
  return found != streams.end() && found->first.first == device ? found->second : no_id;
}

/// A stream that ran nothing can still pass waits along, so it gets a track if its device ran work.
TrackId stream_track(int32_t device, int64_t stream, const Streams& streams, TraceBuilder& records) {
  if (stream < 0 || some_stream_of(device, streams) == no_id) return no_id;
  return records.add_track(stream_description(device, stream));
}

/// The file gives only the number of an awaited stream, which may be on another device than the wait.
int32_t device_of_awaited(const StatedSync& sync, const Streams& streams) {
  if (streams.contains({sync.device, sync.awaited_stream})) return sync.device;
  const auto found =
      std::ranges::find(streams, sync.awaited_stream, [](const auto& entry) { return entry.first.second; });
  return found == streams.end() ? sync.device : found->first.first;
}

}  // namespace

Track stream_description(int32_t device, int64_t stream) {
  return {
      .kind = TrackKind::stream, .device = device, .id = stream, .name = fmt::format("stream {}", stream)};
}

void Synchronization::add_call(uint32_t correlation, TrackId thread, CallEffect effect) {
  if (correlation != 0) calls_.push_back({correlation, thread, effect});
}

void Synchronization::add_work(const SliceRecord& work, const SliceDetail& detail) {
  if (work.correlation != 0) work_.push_back({work.correlation, work.track, detail.copy, detail.pageable});
}

void Synchronization::finish(const Streams& streams, TraceBuilder& records) {
  if (streams.empty()) return;
  const auto by_correlation = [](const auto& a, const auto& b) { return a.correlation < b.correlation; };
  sort_by_merging_runs(std::span(calls_), by_correlation);
  sort_by_merging_runs(std::span(work_), by_correlation);
  sort_by_merging_runs(std::span(stated_), by_correlation);
  for (const StatedSync& sync : stated_) emit_stated(sync, streams, records);
  emit_implied(streams, records);
}

void Synchronization::emit_stated(const StatedSync& sync, const Streams& streams,
                                  TraceBuilder& records) const {
  // Polling leaves the same record as waiting does.
  const Call* call = with_correlation(calls_, sync.correlation);
  if (call != nullptr && call->effect == CallEffect::polls) return;

  const TrackId stream = sync.kind == SyncKind::device_sync
                             ? some_stream_of(sync.device, streams)
                             : stream_track(sync.device, sync.stream, streams, records);
  if (stream == no_id && sync.kind != SyncKind::event_sync) return;
  if (sync.awaited_record != 0) {
    // The call that recorded an event names this one use of it.
    records.add_sync(
        {.kind = SyncKind::record_event,
         .correlation = sync.awaited_record,
         .stream = stream_track(device_of_awaited(sync, streams), sync.awaited_stream, streams, records),
         .event = sync.awaited_record});
  }
  records.add_sync(
      {.kind = sync.kind, .correlation = sync.correlation, .stream = stream, .event = sync.awaited_record});
}

/// With no record, a call's arguments are unknown. These cases leave no doubt about them:
/// - a copy to the host, by a blocking call or into pageable memory, waits for its own stream;
/// - a device synchronization waits for the only device that ran work;
/// - a stream synchronization waits for the only stream, or for that of the copy just before it, which is
///   how PyTorch makes `.item()` and `.to()` block.
void Synchronization::emit_implied(const Streams& streams, TraceBuilder& records) const {
  const bool one_device = streams.begin()->first.first == streams.rbegin()->first.first;
  const TrackId only_stream = streams.size() == 1 ? streams.begin()->second : no_id;
  std::map<TrackId, TrackId> stream_of_last_copy;  // By thread; no_id once anything else has followed.
  auto work = work_.begin();
  for (const Call& call : calls_) {
    const auto emit = [&](SyncKind kind, TrackId stream) {
      if (stream != no_id && with_correlation(stated_, call.correlation) == nullptr)
        records.add_sync({.kind = kind, .correlation = call.correlation, .stream = stream});
    };
    TrackId& copy_stream = stream_of_last_copy.try_emplace(call.thread, no_id).first->second;
    while (work != work_.end() && work->correlation < call.correlation) ++work;
    if (work != work_.end() && work->correlation == call.correlation) {
      copy_stream = work->copy == CopyKind::none ? no_id : work->stream;
      const bool blocks = work->pageable || call.effect == CallEffect::copies;
      if (work->copy == CopyKind::device_to_host && blocks) emit(SyncKind::stream_sync, work->stream);
    } else if (call.effect == CallEffect::waits_for_stream) {
      emit(SyncKind::stream_sync, copy_stream == no_id ? only_stream : copy_stream);
      copy_stream = no_id;
    } else if (call.effect == CallEffect::waits_for_device && one_device) {
      emit(SyncKind::device_sync, streams.begin()->second);
    }
  }
}

}  // namespace scalescope::pytorch
