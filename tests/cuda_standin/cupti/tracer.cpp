#include "tests/cuda_standin/cupti/tracer.h"

#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace scalescope::standin {
namespace {

struct RealCall {
  std::string_view name;
  CUpti_CallbackId id;
};
/// The calls that a probe may mute, and those that the decoder's tests name.
constexpr auto real_calls = std::to_array<RealCall>({
    {"cudaGetDevice_v3020", CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020},
    {"cudaEventQuery_v3020", CUPTI_RUNTIME_TRACE_CBID_cudaEventQuery_v3020},
    {"cudaStreamQuery_v3020", CUPTI_RUNTIME_TRACE_CBID_cudaStreamQuery_v3020},
    {"cudaLaunchKernel_ptsz_v7000", CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_ptsz_v7000},
    {"cudaGraphLaunch_v10000", CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000},
    {"cuEventQuery", CUPTI_DRIVER_TRACE_CBID_cuEventQuery},
    {"cuStreamQuery", CUPTI_DRIVER_TRACE_CBID_cuStreamQuery},
    {"cuStreamSynchronize", CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize},
    {"cuMemAlloc_v2", CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2},
});

Work untimed(Work work) {
  work.start_ns = work.end_ns = 0;
  return work;
}

bool falls_due(int64_t count, int every) {
  return every > 0 && count % every == 0;
}

}  // namespace

Tracer& Tracer::get() {
  static auto* const tracer = new Tracer;  // The probe flushes from an exit handler.
  return *tracer;
}

std::vector<uint64_t>& Tracer::external_ids(CUpti_ExternalCorrelationKind kind) {
  thread_local std::array<std::vector<uint64_t>, CUPTI_EXTERNAL_CORRELATION_KIND_SIZE> stacks;
  return stacks.at(kind);
}

void Tracer::on_call(const ApiCall& call) {
  const std::scoped_lock lock(mutex);
  const CUpti_ActivityKind kind = std::string_view(call.name).starts_with("cuda")
                                      ? CUPTI_ACTIVITY_KIND_RUNTIME
                                      : CUPTI_ACTIVITY_KIND_DRIVER;
  const CUpti_CallbackId id = id_of(call.name);
  if (!enabled.contains(kind) || muted.contains({kind, id})) return;
  ApiCall seen = call;
  seen.start_ns = clock.of_host(call.start_ns);
  seen.end_ns = clock.of_host(call.end_ns);
  if (!state.system_thread_ids) seen.thread = ~call.thread;
  add(record_of(seen, kind, id));
  for (const auto external :
       {CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM1,
        CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM2}) {
    const std::vector<uint64_t>& ids = external_ids(external);
    if (!ids.empty()) add(external_record(external, ids.back(), call.correlation));
  }
}

void Tracer::on_work(const Work& work) {
  const std::scoped_lock lock(mutex);
  if (!enabled.contains(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)) return;
  if (falls_due(++work_count, faults.dropped_every)) {
    ++dropped;
  } else if (falls_due(work_count, faults.untimed_every)) {
    add(record_of(untimed(work), version()));
  } else if (!falls_due(work_count, faults.vanished_every)) {
    add(timed_record_of(work));
  }
}

void Tracer::on_ordering(const Ordering& ordering) {
  const std::scoped_lock lock(mutex);
  if (ordering.not_ready && !state.all_sync_records) return;
  if (ordering.kind == Ordering::Kind::event_record && enabled.contains(CUPTI_ACTIVITY_KIND_CUDA_EVENT))
    state.ordered_streams = state.ordered_streams || (version() >= cupti_12_8 && version() <= cupti_12_9);
  add(record_of(ordering, version()));
}

RecordBytes Tracer::timed_record_of(Work work) const {
  work.start_ns = clock.of_device(work.start_ns) + faults.work_shift_ns;
  work.end_ns = clock.of_device(work.end_ns) + faults.work_shift_ns;
  return record_of(work, version());
}

bool Tracer::enable(CUpti_ActivityKind kind, bool dump) {
  if (record_size(kind, version()) == 0 || static_cast<int>(kind) == faults.refused_kind) return false;
  if (events_follow_synchronization()) {
    if (kind == CUPTI_ACTIVITY_KIND_CUDA_EVENT) return false;
    if (kind == CUPTI_ACTIVITY_KIND_SYNCHRONIZATION) enabled.insert(CUPTI_ACTIVITY_KIND_CUDA_EVENT);
  }
  enabled.insert(kind);
  std::erase_if(muted, [&](const auto& call) { return call.first == kind; });
  for (const DeviceInfo& device : devices()) {
    if (kind == CUPTI_ACTIVITY_KIND_CONTEXT) add(context_record(device.ordinal));
    if (kind != CUPTI_ACTIVITY_KIND_DEVICE || (faults.late_client_sees_no_device && !dump)) continue;
    add(device_record(device, true));
    add(device_record({.ordinal = device.ordinal, .name = "Hidden GPU"}, false));
  }
  return true;
}

bool Tracer::disable(CUpti_ActivityKind kind) {
  if (events_follow_synchronization() && kind == CUPTI_ACTIVITY_KIND_SYNCHRONIZATION)
    enabled.erase(CUPTI_ACTIVITY_KIND_CUDA_EVENT);
  return enabled.erase(kind) == 1;
}

void Tracer::start_long_work(const Work& work, int flushes) {
  long_work_.push_back({work, flushes});
  if (open_loan_.buffer == nullptr) open_loan_ = borrow();
}

void Tracer::end_long_work(bool forced) {
  const bool loses_times =
      faults.disabling_loses_times && !enabled.contains(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  std::erase_if(long_work_, [&](LongWork& each) {
    const bool ended = --each.flushes_left <= 0;
    if (!ended && !forced) return false;
    each.work.end_ns = monotonic_ns();
    pending_.push_back(ended && !loses_times ? timed_record_of(each.work)
                                             : record_of(untimed(each.work), version()));
    return true;
  });
}

void Tracer::flush(bool forced) {
  end_long_work(forced);
  std::ranges::shuffle(pending_, random);
  const size_t keep = forced ? 0 : pending_.size() / 4;
  while (pending_.size() > keep) deliver_one_buffer(keep);
  if (open_loan_.buffer != nullptr && long_work_.empty()) {
    const Loan loan = std::exchange(open_loan_, {});
    complete(nullptr, 0, loan.buffer, loan.size, 0);
  }
  if (forced && std::exchange(faults.lends_during_last_flush, false)) open_loan_ = borrow();
}

const char* Tracer::call_name(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
  const auto* real = std::ranges::find_if(real_calls, [&](const RealCall& call) {
    return call.id == id && call.name.starts_with("cuda") == (domain == CUPTI_CB_DOMAIN_RUNTIME_API);
  });
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): they are literals.
  if (real != real_calls.end()) return real->name.data();
  const auto found = call_names_.find(id);
  return found == call_names_.end() ? nullptr : found->second.c_str();
}

/// Other calls get ids above all real ones.
CUpti_CallbackId Tracer::id_of(const char* name) {
  const auto* real = std::ranges::find(real_calls, std::string_view(name), [](const RealCall& call) {
    return call.name.substr(0, call.name.find('_'));
  });
  if (real != real_calls.end()) return real->id;
  const auto fresh = static_cast<CUpti_CallbackId>(10'000 + call_ids_.size());
  const auto [entry, added] = call_ids_.try_emplace(name, fresh);
  if (added) call_names_[fresh] = entry->first + "_v3020";
  return entry->second;
}

/// Like the real one, it hands over a full buffer without being asked.
void Tracer::add(RecordBytes record) {
  constexpr size_t full_bytes = 1 << 20;
  if (!enabled.contains(kind_of(record))) return;
  pending_bytes_ += record.size();
  pending_.push_back(std::move(record));
  if (pending_bytes_ >= full_bytes) deliver_one_buffer(0);
}

Tracer::Loan Tracer::borrow() {
  Loan loan;
  size_t max_records = 0;
  request(&loan.buffer, &loan.size, &max_records);
  state.reused_a_buffer = state.reused_a_buffer || filled_buffers_.contains(loan.buffer);
  return loan;
}

/// Under the lock, like the real one: a callback that calls CUPTI deadlocks.
void Tracer::deliver_one_buffer(size_t keep) {
  const auto [buffer, size] = borrow();
  size_t used = 0;
  for (; pending_.size() > keep && used + pending_.back().size() <= size; pending_.pop_back()) {
    std::ranges::copy(pending_.back(), buffer + used);
    used += pending_.back().size();
  }
  if (used == 0) {
    ++dropped;
    pending_.pop_back();
  }
  pending_bytes_ = 0;
  if (buffer == nullptr || faults.keeps_buffers) return;
  filled_buffers_.insert(buffer);
  complete(nullptr, 0, buffer, size, used);
}

void set_cupti_faults(const CuptiFaults& faults) {
  Tracer& tracer = Tracer::get();
  const std::scoped_lock lock(tracer.mutex);
  tracer.faults = faults;
  tracer.random.seed(faults.seed);
  tracer.work_count = 0;
}

CuptiState cupti_state() {
  Tracer& tracer = Tracer::get();
  const std::scoped_lock lock(tracer.mutex);
  return tracer.state;
}

void step_cupti_clock(int64_t ns) {
  Tracer& tracer = Tracer::get();
  const std::scoped_lock lock(tracer.mutex);
  tracer.clock.wall_offset_ns += ns;
}

void start_long_work(const Work& work, int flushes) {
  Tracer& tracer = Tracer::get();
  const std::scoped_lock lock(tracer.mutex);
  tracer.start_long_work(work, flushes);
}

bool cupti_traces_work() {
  Tracer& tracer = Tracer::get();
  const std::scoped_lock lock(tracer.mutex);
  return tracer.enabled.contains(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION);  // It is enabled after the work.
}

void break_cupti(const char* message) {
  Tracer& tracer = Tracer::get();
  const std::scoped_lock lock(tracer.mutex);
  tracer.enabled.clear();
  CUpti_StateData state{};
  state.notification = {CUPTI_ERROR_OUT_OF_MEMORY, message};
  if (tracer.hears_state)
    tracer.subscriber(tracer.subscriber_data, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state);
}

}  // namespace scalescope::standin
